/* Loops over all units, compiled once for any CPU and once for AVX2. Both give the same bits. */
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

#define HMP_LANES 8

/* Eight units that are driving. Spare lanes may hold anything; nobody reads their results. */
typedef struct {
    float goal_x[HMP_LANES], goal_y[HMP_LANES]; /* from the unit */
    float vx[HMP_LANES], vy[HMP_LANES];
    float top[HMP_LANES];   /* speed */
    float swing[HMP_LANES]; /* the share of the velocity that turns towards the goal in a tick */
    float budget[HMP_LANES]; /* the most that acceleration may add to the velocity in a tick */
} Drivers;

/* One tick of steering. */
HMP_INLINE void hmp_accelerate(Drivers *__restrict blocks, int num_blocks, float tick) {
    for (Drivers *d = blocks; d < blocks + num_blocks; d++) {
#ifdef __GNUC__
#pragma GCC unroll 1 /* unrolled first, the loop would not be vectorised */
#endif
        for (int i = 0; i < HMP_LANES; i++) {
            float away = sqrtf(d->goal_x[i] * d->goal_x[i] + d->goal_y[i] * d->goal_y[i]);
            float x = d->goal_x[i] / away, y = d->goal_y[i] / away, vx = d->vx[i], vy = d->vy[i];
            float speed = sqrtf(vx * vx + vy * vy), top = d->top[i];
            vx += d->swing[i] * (speed * x - vx);
            vy += d->swing[i] * (speed * y - vy);

            float short_x = top * x - vx, short_y = top * y - vy;
            float shortfall = sqrtf(short_x * short_x + short_y * short_y);
            float share = shortfall > d->budget[i] ? d->budget[i] / shortfall : 1.0f;
            vx += share * short_x;
            vy += share * short_y;

            /* The second bound keeps a very fast unit from jumping over its goal. */
            top = top < away / tick ? top : away / tick;
            speed = sqrtf(vx * vx + vy * vy);
            share = speed > top ? top / speed : 1.0f;
            d->vx[i] = vx * share;
            d->vy[i] = vy * share;
        }
    }
}

static void hmp_accelerate_plain(Drivers *blocks, int num_blocks, float tick) {
    hmp_accelerate(blocks, num_blocks, tick);
}

HMP_VECTOR void hmp_accelerate_vector(Drivers *blocks, int num_blocks, float tick) {
    hmp_accelerate(blocks, num_blocks, tick);
}
