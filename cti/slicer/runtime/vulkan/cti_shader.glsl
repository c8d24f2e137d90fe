// What every shader starts with: pointers, loops over threads, atomics, and C's arithmetic.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require

// The host sets these for each dispatch.
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(constant_id = 3) const int STAGE = 0;
layout(constant_id = 4) const uint ITEMS = 1;
layout(constant_id = 5) const uint CTI_MAX_SUBGROUPS = 1;
layout(constant_id = 6) const uint CTI_NULL_LOW = 0;
layout(constant_id = 7) const uint CTI_NULL_HIGH = 0;
#define CTI_NULL packUint2x32(uvec2(CTI_NULL_LOW, CTI_NULL_HIGH))

#define CTI_GROUPS (gl_NumWorkGroups.x * gl_NumWorkGroups.y * gl_NumWorkGroups.z)
#define CTI_GROUP \
    ((gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x)

// A pointer, and one for data that the kernel only reads. The scalar layout is that of C++.
#define CTI_POINTERS(POINTER, INPUT, ELEMENTS, ALIGNMENT, BYTES) \
    layout(buffer_reference, scalar, buffer_reference_align = ALIGNMENT) \
    buffer POINTER { ELEMENTS; }; \
    layout(buffer_reference, scalar, buffer_reference_align = ALIGNMENT) \
    restrict readonly buffer INPUT { ELEMENTS; }; \
    POINTER POINTER##_plus(POINTER start, int count) \
    { \
        return POINTER(uint64_t(start) + uint64_t(int64_t(count) * BYTES)); \
    }

// A counter that has passed its type's greatest value is below its start.
#define CTI_WITHIN(I, START, STOP) ((I) >= (START) && (I) < (STOP))

// `for (T i = start; i < stop; ++i)`, shared out among the threads along an axis, however many.
// The `if` keeps lavapipe from loading in a loop that no thread enters.
#define CTI_FOR(AXIS, T, I, START, STOP) \
    if (T(START) < (STOP)) \
    for (T I = (START) + T(gl_GlobalInvocationID.AXIS); CTI_WITHIN(I, START, STOP); \
         I += T(gl_NumWorkGroups.AXIS * gl_WorkGroupSize.AXIS))

// Threads start at a multiple of 32, where a line of memory is likely to.
#define CTI_ALIGNED(T, START) ((START) & ~T(31))

// A thread runs ITEMS iterations at a time, SPACING apart, so that it has several loads under way.
#define CTI_EACH_ITEM(T, I, SPACING, STATEMENT) \
    for (uint cti_item = 0; cti_item < ITEMS; ++cti_item) { \
        const T I = cti_first + T(cti_item * SPACING); \
        STATEMENT; \
    }
#define CTI_BATCH(T, I, START, STOP, SPACING, ITERATION) \
    if (cti_first >= (START) && CTI_WITHIN(cti_first + T((ITEMS - 1) * SPACING), START, STOP)) { \
        [[unroll]] CTI_EACH_ITEM(T, I, SPACING, ITERATION) \
    } else { \
        CTI_EACH_ITEM(T, I, SPACING, if (CTI_WITHIN(I, START, STOP)) ITERATION) \
    }

// CTI_FOR along x, in batches.
#define CTI_FOR_BATCHED(T, I, START, STOP, ITERATION) \
    if (T(START) < (STOP)) \
    for (T cti_first = CTI_ALIGNED(T, START) + \
                       T(gl_WorkGroupID.x * gl_WorkGroupSize.x * ITEMS + gl_LocalInvocationID.x); \
         CTI_WITHIN(cti_first, CTI_ALIGNED(T, START), STOP); \
         cti_first += T(gl_NumWorkGroups.x * gl_WorkGroupSize.x * ITEMS)) { \
        CTI_BATCH(T, I, START, STOP, gl_WorkGroupSize.x, ITERATION) \
    }

// A stencil's loops, the inner one first. A thread takes ITEMS rows of a column, so that what
// several of them read is loaded once.
#define CTI_FOR_COLUMNS(T, I, START, STOP) \
    CTI_FOR(x, T, I, CTI_ALIGNED(T, START), STOP) if (I >= (START))
#define CTI_FOR_ROWS(T, I, START, STOP, ITERATION) \
    if (T(START) < (STOP)) \
    for (T cti_first = (START) + T(gl_GlobalInvocationID.y * ITEMS); \
         CTI_WITHIN(cti_first, START, STOP); \
         cti_first += T(gl_NumWorkGroups.y * gl_WorkGroupSize.y * ITEMS)) { \
        CTI_BATCH(T, I, START, STOP, 1, ITERATION) \
    }

// The atomic updates that Vulkan lacks try until no other thread has come between.
layout(buffer_reference, buffer_reference_align = 4) coherent buffer cti_word { uint bits; };
layout(buffer_reference, buffer_reference_align = 8) coherent buffer cti_long { uint64_t bits; };

#define CTI_ATOMIC(NAME, T, PLACE, BITS, FROM_BITS, TO_BITS, RESULT) \
    T NAME(uint64_t address, T term) \
    { \
        BITS seen = PLACE(address).bits, expected; \
        do { \
            expected = seen; \
            const T old = FROM_BITS(expected); \
            seen = atomicCompSwap(PLACE(address).bits, expected, TO_BITS(RESULT)); \
        } while (seen != expected); \
        return FROM_BITS(seen); \
    }

#define CTI_REAL_ATOMIC(NAME, RESULT) \
    CTI_ATOMIC(NAME, float, cti_word, uint, uintBitsToFloat, floatBitsToUint, RESULT) \
    CTI_ATOMIC(NAME, double, cti_long, uint64_t, uint64BitsToDouble, doubleBitsToUint64, RESULT)

CTI_REAL_ATOMIC(cti_atomic_add, old + term)
CTI_REAL_ATOMIC(cti_atomic_mul, old * term)
CTI_REAL_ATOMIC(cti_atomic_min, min(old, term))
CTI_REAL_ATOMIC(cti_atomic_max, max(old, term))
CTI_ATOMIC(cti_atomic_mul, int, cti_word, uint, int, uint, old * term)
CTI_ATOMIC(cti_atomic_mul, uint, cti_word, uint, uint, uint, old * term)
CTI_ATOMIC(cti_atomic_mul, int64_t, cti_long, uint64_t, int64_t, uint64_t, old * term)
CTI_ATOMIC(cti_atomic_mul, uint64_t, cti_long, uint64_t, uint64_t, uint64_t, old * term)

// C's `%`, which GLSL leaves undefined for negative numbers.
int cti_rest(int x, int y) { return x - x / y * y; }
int64_t cti_rest(int64_t x, int64_t y) { return x - x / y * y; }

int cti_popcount(uint x) { return bitCount(x); }
int cti_popcount(uint64_t x) { return bitCount(uint(x)) + bitCount(uint(x >> 32)); }
int cti_clz(uint x) { return 31 - findMSB(x); }
int cti_ctz(uint x) { return findLSB(x); }

#include "cti_elementary.glsl"
