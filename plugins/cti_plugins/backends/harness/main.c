/* Calls the kernel on the data in a folder, checks its outputs, and times it. */
#include "harness.h"

#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double number_at(const unsigned char *memory, size_t bytes)
{
    if (bytes != 2)
        return bytes == 4 ? *(const float *)memory : *(const double *)memory;
    int half = *(const uint16_t *)memory, exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
}

/* Integers must be equal. An unwritten float holds a signalling NaN, which must stay as it is. */
static int agrees(const struct cti_argument *a, const unsigned char *got, const unsigned char *want,
                  size_t bytes)
{
    if (!memcmp(got, want, bytes))
        return 1;
    if (a->type[0] != 'f' && a->type[0] != 'c')
        return 0;
    double x = number_at(got, bytes), y = number_at(want, bytes);
    if (isnan(x) && isnan(y))
        return got[0] != 0xA5 && want[0] != 0xA5;
    return isfinite(y) && fabs(x - y) <= a->atol + a->rtol * fabs(y);
}

static int check(const char *folder, const struct cti_argument *a)
{
    if (!strcmp(a->expected, "-")) {
        printf("UNCHECKED %s: it has no expected values\n", a->name);
        return 0;
    }
    unsigned char *expected = malloc(a->bytes);
    if (!expected)
        cti_fail("allocating the expected values");
    cti_read(cti_open(folder, a->expected, O_RDONLY), expected, a->bytes, 0);
    size_t step = a->item_bytes / (a->type[0] == 'c' ? 2 : 1), wrong = 0, first = 0;
    for (size_t at = 0; at < a->bytes; at += step)
        if (!agrees(a, a->memory + at, expected + at, step) && !wrong++)
            first = at / a->item_bytes;
    free(expected);
    if (wrong)
        printf("WRONG %s: %zu values differ, the first at element %zu\n", a->name, wrong, first);
    else
        printf("ok %s: all values agree (%zu)\n", a->name, a->bytes / step);
    return !wrong;
}

int main(int count, char **words)
{
    const char *folder = count > 1 ? words[1] : "wrapper/data";
    cti_load(folder);
    cti_restore();
    double fastest = cti_timed_call(), total = fastest;

    int right = 1;
    for (struct cti_argument *a = cti_arguments; a < cti_arguments + cti_count; a++) {
        if (cti_was_overrun(a)) {
            printf("WRONG %s: the kernel wrote outside it\n", a->name);
            right = 0;
        }
        if (cti_is_output(a)) {
            cti_collect(a);
            right &= check(folder, a);
        }
    }

    int calls = 1;
    for (; calls < 10 && total < 1; calls++) {
        cti_restore();
        double seconds = cti_timed_call();
        fastest = fmin(fastest, seconds);
        total += seconds;
    }
    printf("%.4g ms, the fastest of %d calls\n", 1e3 * fastest, calls);
    if (cti_transfer_seconds >= 0)
        printf("%.4g ms more for transfers, in the last\n", 1e3 * cti_transfer_seconds);
    return !right;
}
