#include <stdlib.h>
/* A list of the rows and arrays that some loops use, to test whether they overlap. */
struct cti_span { size_t start, end; int is_written; };
struct cti_spans { struct cti_span *items; size_t count, room; int has_failed; };
#define CTI_USES(spans, first, last, is_written) \
    cti_add_span(&(spans), (size_t)&(first), (size_t)(&(last) + 1), is_written)

__attribute__((unused)) static __inline__ void
cti_add_span(struct cti_spans *spans, size_t start, size_t end, int is_written)
{
    if (start >= end || spans->has_failed)
        return;
    if (spans->count == spans->room) { /* The second half is for sorting. */
        const size_t room = spans->room ? 4 * spans->room : 512;
        void *more = realloc(spans->items, 2 * room * sizeof *spans->items);
        if ((spans->has_failed = !more))
            return;
        spans->items = (struct cti_span *)more;
        spans->room = room;
    }
    spans->items[spans->count].start = start;
    spans->items[spans->count].end = end;
    spans->items[spans->count++].is_written = is_written;
}

/* Rows are mostly in order already, and a merge sort then has little to do. */
__attribute__((unused)) static void
cti_sort_spans(struct cti_span *items, size_t count, struct cti_span *spare)
{
    size_t half = count / 2, left, right = half, next = 0;
    for (left = 1; left < count && items[left - 1].start <= items[left].start; left++)
        continue;
    if (left >= count)
        return;
    cti_sort_spans(items, half, spare);
    cti_sort_spans(items + half, count - half, spare);
    for (left = 0; left < half; left++)
        spare[left] = items[left];
    for (left = 0; left < half; next++)
        items[next] = right < count && items[right].start < spare[left].start ? items[right++]
                                                                              : spare[left++];
}

/* Whether nothing that is written overlaps anything else. It frees the list. */
__attribute__((unused)) static __inline__ int cti_spans_apart(struct cti_spans *spans)
{
    size_t used_end = 0, written_end = 0, i;
    int apart = !spans->has_failed;
    if (apart && spans->count)
        cti_sort_spans(spans->items, spans->count, spans->items + spans->room);
    for (i = 0; apart && i < spans->count; i++) {
        const struct cti_span span = spans->items[i];
        apart = span.start >= (span.is_written ? used_end : written_end);
        used_end = span.end > used_end ? span.end : used_end;
        written_end = span.is_written ? span.end : written_end;
    }
    free(spans->items);
    return apart;
}
