/* The distance matrix, compiled once for any CPU and once for AVX2. Both give the same bits. */
#include <math.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define HMP_INLINE static inline __attribute__((always_inline))
#define HMP_VECTOR static __attribute__((target("avx2")))
static int hmp_has_vector_unit(void) { return __builtin_cpu_supports("avx2") != 0; }
#else
#define HMP_INLINE static inline
#define HMP_VECTOR static
static int hmp_has_vector_unit(void) { return 0; }
#endif

/* `columns` holds n values each of x, y, z and alive (1 or 0). Entries of the dead are 0. */
HMP_INLINE void hmp_distances(const float *__restrict columns, int n, float *__restrict out) {
    const float *x = columns, *y = x + n, *z = y + n, *alive = z + n;
    for (int i = 0; i < n; i++, out += n) {
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            out[j] = sqrtf(dx * dx + dy * dy + dz * dz) * alive[i] * alive[j];
        }
    }
}

static void hmp_distances_plain(const float *columns, int n, float *out) { hmp_distances(columns, n, out); }

HMP_VECTOR void hmp_distances_vector(const float *columns, int n, float *out) { hmp_distances(columns, n, out); }
