/* Each pixel's rounding error goes to the neighbours that are still to be printed. */
void dither(int w, int h, short grey[h][w], unsigned char ink[h][w])
{
    int x, y, err;

    for (y = 0; y < h; y++) {
        for (x = 0; x < w; x++) {
            ink[y][x] = grey[y][x] < 128;
            err = grey[y][x] - (ink[y][x] ? 0 : 255);
            if (x + 1 < w)
                grey[y][x + 1] += err * 7 / 16;
            if (y + 1 < h) {
                if (x > 0)
                    grey[y + 1][x - 1] += err * 3 / 16;
                grey[y + 1][x] += err * 5 / 16;
                if (x + 1 < w)
                    grey[y + 1][x + 1] += err / 16;
            }
        }
    }
}
