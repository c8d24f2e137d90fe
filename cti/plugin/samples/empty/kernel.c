void mark(int *flag)
{
    *flag = 1;
}
