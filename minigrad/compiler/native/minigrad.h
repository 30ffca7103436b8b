/* What the C that minigrad writes takes for granted (chapter 19). */
#include <stdint.h>

#include "team.h"

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define fmaf __builtin_fmaf
#define floor __builtin_floor
#define floorf __builtin_floorf

/* As in NumPy, a NaN wins. With || in the place of |, each entry would be a branch. */
#define larger(a, b) (((a) > (b)) | ((a) != (a)) ? (a) : (b))
#define smaller(a, b) (((a) < (b)) | ((a) != (a)) ? (a) : (b))

/* Only here may the compiler change the order of a sum, which lets it use vectors. */
#define add_to(total, term) { _Pragma("clang fp reassociate(on)") total += term; }

/* So many numbers side by side, at any address. */
#define lanes(count) __attribute__((ext_vector_type(count), aligned(1)))
#define across(v, count) \
  ({ __typeof__(v[0]) sum = 0; for (int k = 0; k < count; k++) add_to(sum, v[k]); sum; })

/* An index out of range is reported and replaced by 0, so it touches nothing else. */
static inline int64_t within(int64_t i, int64_t length, int32_t *fault) {
  if (i >= 0 && i < length) return i;
  *fault = 1;
  return 0;
}

static inline int64_t from_either_end(int64_t i, int64_t length, int32_t *fault) {
  return within(i < 0 ? i + length : i, length, fault);
}

/* Copy 8 rows of 8 as columns, by three perfect shuffles, as of a pack of cards. */
#define transpose(kind, to, to_row, from, from_row) {                              \
  typedef kind row lanes(8);                                                       \
  row a[8], b[8];                                                                  \
  for (int k = 0; k < 8; k++) a[k] = *(row *)(from + k * from_row);                \
  _Pragma("unroll") for (int round = 0; round < 3; round++) {                      \
    for (int k = 0; k < 4; k++) {                                                  \
      b[2 * k] = __builtin_shufflevector(a[k], a[k + 4], 0, 8, 1, 9, 2, 10, 3, 11); \
      b[2 * k + 1] = __builtin_shufflevector(a[k], a[k + 4], 4, 12, 5, 13, 6, 14, 7, 15); \
    }                                                                              \
    for (int k = 0; k < 8; k++) a[k] = b[k];                                       \
  }                                                                                \
  for (int k = 0; k < 8; k++) *(row *)(to + k * to_row) = a[k];                    \
}

static inline float two_to_the(int32_t n) {
  union { int32_t bits; float value; } x = {(n + 127) << 23};
  return x.value;
}

/* e^x = 2^n e^r, for a small r. With no call and no branch, its loop can use vectors. */
static inline float quick_expf(float x) {
  float safe = x > -110 ? (x < 90 ? x : 90) : -110; /* beyond, it is 0 or infinity */
  float n = floorf(safe * 1.44269504f + 0.5f);
  float r = safe - n * 0.693359375f + n * 2.12194440e-4f; /* ln 2, in two pieces */
  float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
  float series = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * tail)));
  int32_t half = (int32_t)n / 2; /* 2^n itself might overflow */
  return x != x ? x : series * two_to_the(half) * two_to_the((int32_t)n - half);
}
#define expf quick_expf

/* Near 0 the usual formula loses its digits, so a fitted polynomial takes over. */
static inline float quick_tanhf(float x) {
  float s = x * x, tail = -0.0538058069f + s * (0.0208757651f + s * -0.00599384471f);
  float small = x * (1 + s * (-0.333333056f + s * (0.133321588f + s * tail)));
  float large = __builtin_copysignf(1 - 2 / (expf(2 * fabsf(x)) + 1), x);
  return s < 0.36f ? small : large;
}
#define tanhf quick_tanhf

static inline double fraction(double t) { return t - __builtin_rint(t); }

/* An angle in turns, from -1/2 to 1/2. The pieces add up to 1 / (2 pi), and are so short
   that each product is exact. So whole turns drop out exactly, however large x is. */
static inline double turns(float x) {
  double first = fraction(x * 0xa2f9836p-30) + fraction(x * 0xe4e4415p-58);
  double sum = first + fraction(x * 0x29fc275p-86) + fraction(x * 0x7d1f534p-114);
  return fraction(sum + fraction(x * 0xddc0db6p-142) + x * 0x295993c439041fp-198);
}

static inline float sine_of_turns(float t) { /* from -1/4 to 1/4, by a fitted polynomial */
  float s = t * t, tail = -76.7042908f + s * (42.0096736f + s * -14.3920711f);
  float y = t * (6.28318531f + s * (-41.3417021f + s * (81.6052271f + s * tail)));
  return y > 1 ? 1 : y < -1 ? -1 : y; /* rounding can carry it just past the peak */
}

static inline float quick_sinf(float x) {
  double t = turns(x), mirrored = __builtin_copysign(0.5, t) - t;
  float y = sine_of_turns(fabs(t) > 0.25 ? mirrored : t);
  return fabsf(x) < 1e-4f ? x : y;
}
#define sinf quick_sinf
#define cosf(x) sine_of_turns(0.25 - fabs(turns(x)))

/* Most angles are small, and for those floats will do, where a * b + c is rounded only
   once. A loop tries these first, and starts again if they report a `large` angle. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
static inline float small_wave(int *large, float x, float lead) { /* sin(x + lead pi) */
  *large |= fabsf(x) > 1e5f;
  /* Adding 1.5 * 2^23 rounds to a whole number of half turns, whose last bit is the sign. */
  union { float value; uint32_t bits; } whole = {x * 0.318309886f + lead + 0x3p22f}, y;
  float n = whole.value - 0x3p22f - lead, r = fmaf(n, -0x1.921fb4p1f, x);
  r = fmaf(n, -0x1.846988p-47f, fmaf(n, -0x1.4442dp-23f, r)); /* pi, in three pieces */
  float s = r * r, tail = 0.00833305652f + s * (-0.000198088455f + s * 2.6036e-6f);
  y.value = r * (1 + s * (-0.166666592f + s * tail)); /* fitted so as never to pass 1 */
  y.bits ^= whole.bits << 31;
  return y.value;
}
#define small_sinf(large, x) small_wave(large, x, -0.0f)
#define small_cosf(large, x) small_wave(large, x, 0.5f)
#else
#define small_sinf(large, x) sinf(x)
#define small_cosf(large, x) cosf(x)
#endif

#ifdef __wasm__
#include "no_libm.h"
#else
double exp(double), log(double), log1p(double), sin(double), cos(double), tanh(double);
float logf(float), log1pf(float);
double erf(double), pow(double, double);
float powf(float, float);
#endif
