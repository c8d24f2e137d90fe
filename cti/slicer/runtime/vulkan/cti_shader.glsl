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
layout(constant_id = 5) const uint CTI_MOST_SUBGROUPS = 1;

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

// `for (T i = start; i < stop; ++i)`, shared out among the threads along an axis, however many.
// Without the `if`, lavapipe loads through the null pointer of an empty array.
#define CTI_FOR(AXIS, T, I, START, STOP) \
    if (T(START) < (STOP)) \
    for (T I = (START) + T(gl_GlobalInvocationID.AXIS); I < (STOP); \
         I += T(gl_NumWorkGroups.AXIS * gl_WorkGroupSize.AXIS))

// The same along x, ITEMS iterations at a time, so that a thread has several loads under way.
// The threads start at a multiple of 32, where a line of memory is likely to.
#define CTI_BATCHES(T, I, START, STOP, WHOLE_BATCH, ITERATION) \
    for (T cti_first = ((START) & ~T(31)) + \
                       T(gl_WorkGroupID.x * gl_WorkGroupSize.x * ITEMS + gl_LocalInvocationID.x); \
         cti_first < (STOP); cti_first += T(gl_NumWorkGroups.x * gl_WorkGroupSize.x * ITEMS)) { \
        if (cti_first >= (START) && cti_first + T((ITEMS - 1) * gl_WorkGroupSize.x) < (STOP)) { \
            WHOLE_BATCH \
        } else { \
            CTI_EACH_ITEM(T, I, if (I >= (START) && I < (STOP)) ITERATION) \
        } \
    }

#define CTI_EACH_ITEM(T, I, STATEMENT) \
    for (uint cti_item = 0; cti_item < ITEMS; ++cti_item) { \
        const T I = cti_first + T(cti_item * gl_WorkGroupSize.x); \
        STATEMENT; \
    }

#define CTI_FOR_BATCHED(T, I, START, STOP, ITERATION) \
    CTI_BATCHES(T, I, START, STOP, [[unroll]] CTI_EACH_ITEM(T, I, ITERATION), ITERATION)

// `PLACE = VALUE` in each iteration. A batch stores last, since no load would pass a store.
#define CTI_FOR_STORING(T, I, START, STOP, TYPE, PLACE, VALUE) \
    CTI_BATCHES(T, I, START, STOP, \
                TYPE cti_values[ITEMS]; \
                [[unroll]] CTI_EACH_ITEM(T, I, cti_values[cti_item] = VALUE) \
                [[unroll]] CTI_EACH_ITEM(T, I, PLACE = cti_values[cti_item]), \
                PLACE = VALUE)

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
