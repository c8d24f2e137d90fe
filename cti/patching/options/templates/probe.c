/* Its assembly shows how wide the compiler likes its vectors. */
void doubled(float *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] *= 2;
}
