/* Loads a codelet's arguments from arguments.txt, and calls its wrapper. */
#ifndef CTI_HARNESS_H
#define CTI_HARNESS_H

#include <stddef.h>

enum { CTI_MAX_ARGUMENTS = 256, CTI_MAX_RANK = 8 };

struct cti_argument {
    char name[256], type[16], role[16]; /* role: value, in, out, inout or scratch */
    char data[256], expected[256];      /* files beside arguments.txt; a scalar's data is its value */
    double rtol, atol;
    int rank;
    size_t shape[CTI_MAX_RANK], item_bytes, bytes;
    unsigned char *memory;
    int file, restored; /* restored: whether each call starts from the data again */
    void *rows;
};

extern struct cti_argument cti_arguments[];
extern int cti_count;

/* The wrapper's one function. argument[i] points to the i-th scalar or array. */
void cti_call(void **argument);

/* For wrappers: an array as a table of row pointers, and one of its extents. */
void *cti_rows(int index);
long long cti_extent(int index, int dimension);

/* For wrappers that time the kernel themselves, to leave transfers out. */
void cti_report_seconds(double seconds);
/* For code that moves data to a device and back: this much of the call is shown apart. */
void cti_report_transfers(double seconds);
size_t cti_bytes_from(const void *memory); /* To the end of its array; 0 if it is in none. */
extern double cti_transfer_seconds; /* Of the last call; negative if it reported none. */

void cti_load(const char *folder);
void cti_restore(void);
double cti_timed_call(void);
int cti_was_overrun(const struct cti_argument *array);
int cti_was_modified(const struct cti_argument *array);
int cti_is_output(const struct cti_argument *array);
void cti_read(int file, void *target, size_t bytes, size_t offset);
int cti_open(const char *folder, const char *name, int flags);
void cti_fail(const char *what);

/* With an image, the kernel works on memory that is laid out as in its program (image.c). The
 * arguments are spread over that memory, and argument[i] points to the entry's i-th parameter. */
int cti_load_image(const char *folder);
void cti_spread(struct cti_argument *argument);
void cti_image_parameters(void **argument);
/* Brings an array's memory up to date before it is checked. Without an image it is already. */
void cti_collect(struct cti_argument *array);
/* How far its region goes on from there; 0 outside the image. */
size_t cti_image_bytes_from(const void *memory);
/* Where this program has a global or a function, or else NULL (symbols.c). */
void *cti_symbol(const char *name, const char *file, const char *function, size_t bytes);

#endif
