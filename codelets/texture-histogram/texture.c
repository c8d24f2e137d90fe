#define LEVELS 32
#define LEVEL(grey) ((grey) / (256 / LEVELS))

void cooccurrence(unsigned width, unsigned height, const unsigned char *image,
                  unsigned *across, unsigned *down)
{
    for (unsigned x = 1; x < width; x++) {
        for (unsigned y = 1; y < height; y++) {
            unsigned here = LEVEL(image[y * width + x]);
            across[here * LEVELS + LEVEL(image[y * width + x - 1])]++;
            down[here * LEVELS + LEVEL(image[(y - 1) * width + x])]++;
        }
    }
}
