/* What the parts of the library in the program share. Files go to the folder $CTI_FOLDER. */
#ifndef CTI_RUNTIME_H
#define CTI_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Whether this process is the one to watch, and $CTI_TASK is this task. */
int has_task(const char *task);
int open_file(const char *name, int number);
void *reserve(size_t bytes);
double now(void);
/* Of a library by the loader's name for it, which is empty for the program. Gives 0 on failure. */
int find_module(const char *name, char *path);
void lock(int *held);
void unlock(int *held);

/* heap.c */
enum age { OLD, NEW, FREED };
struct block {
    uint64_t address, bytes, age;
};
void track_heap(void);
/* Until it ends, no block goes back to the allocator, and new ones start out marked. */
void begin_holding_blocks(void);
void end_holding_blocks(void);
/* In order of address, in memory from `reserve`. */
struct block *list_blocks(size_t *count);

/* pages.c */
enum { CHUNK_BYTES = 1 << 16 };
void add_range(uintptr_t start, uintptr_t end, int is_writable);
void watch_ranges(int before_file, uint64_t max_bytes);
/* Returns the end of what it wrote to the file, or 0 if the call touched too much. */
uint64_t release_ranges(int after_file, int index_file);
void write_at(int file, uintptr_t address, uint64_t bytes, uint64_t offset);

#pragma GCC visibility pop

#endif
