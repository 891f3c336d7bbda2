// How threads work together: barriers, votes, shuffles, atomics, and the address spaces.

WB_FUNCTION int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
WB_FUNCTION int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
WB_FUNCTION int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
WB_FUNCTION void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
WB_FUNCTION void __threadfence_block() { __nvvm_membar_cta(); }
WB_FUNCTION void __threadfence() { __nvvm_membar_gl(); }
WB_FUNCTION void __threadfence_system() { __nvvm_membar_sys(); }
WB_FUNCTION void __trap() { asm volatile("trap;"); }
WB_FUNCTION void __brkpt() { asm volatile("brkpt;"); }
WB_FUNCTION void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
WB_FUNCTION clock_t clock() { return __nvvm_read_ptx_sreg_clock(); }
WB_FUNCTION long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }

WB_FUNCTION unsigned __activemask() { return __nvvm_activemask(); }
WB_FUNCTION unsigned __ballot_sync(unsigned mask, int vote) {
  return __nvvm_vote_ballot_sync(mask, vote);
}
WB_FUNCTION int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
WB_FUNCTION int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
WB_FUNCTION int __uni_sync(unsigned mask, int vote) { return __nvvm_vote_uni_sync(mask, vote); }

// A value moves in 32-bit words. The last operand packs the segment's width with its bound.
#define WB_SHUFFLE(name, mode, bound, T)                                                       \
  WB_FUNCTION T name(unsigned mask, T value, int lane, int width = warpSize) {                 \
    int words[(sizeof(T) + 3) / 4] = {};                                                       \
    __builtin_memcpy(words, &value, sizeof(T));                                                \
    for (int& word : words)                                                                    \
      word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (warpSize - width) << 8 | bound); \
    __builtin_memcpy(&value, words, sizeof(T));                                                \
    return value;                                                                              \
  }
#define WB_SHUFFLES(T)                      \
  WB_SHUFFLE(__shfl_sync, idx, 31, T)       \
  WB_SHUFFLE(__shfl_up_sync, up, 0, T)      \
  WB_SHUFFLE(__shfl_down_sync, down, 31, T) \
  WB_SHUFFLE(__shfl_xor_sync, bfly, 31, T)
#define WB_ACROSS_LANES(T, Bits, size)                                                    \
  WB_SHUFFLES(T)                                                                          \
  WB_FUNCTION unsigned __match_any_sync(unsigned mask, T value) {                         \
    return __nvvm_match_any_sync_i##size(mask, __builtin_bit_cast(Bits, value));          \
  }                                                                                       \
  WB_FUNCTION unsigned __match_all_sync(unsigned mask, T value, int* same) {              \
    return __nvvm_match_all_sync_i##size##p(mask, __builtin_bit_cast(Bits, value), same); \
  }

WB_ACROSS_LANES(int, int, 32)
WB_ACROSS_LANES(unsigned, int, 32)
WB_ACROSS_LANES(float, int, 32)
WB_ACROSS_LANES(long, long, 64)
WB_ACROSS_LANES(unsigned long, long, 64)
WB_ACROSS_LANES(long long, long, 64)
WB_ACROSS_LANES(unsigned long long, long, 64)
WB_ACROSS_LANES(double, long, 64)

#if __CUDA_ARCH__ >= 800
#define WB_REDUCTION(T, name, operation)                         \
  WB_FUNCTION T __reduce_##name##_sync(unsigned mask, T value) { \
    return __nvvm_redux_sync_##operation(value, mask);           \
  }
WB_REDUCTION(int, add, add)
WB_REDUCTION(int, min, min)
WB_REDUCTION(int, max, max)
WB_REDUCTION(unsigned, add, add)
WB_REDUCTION(unsigned, min, umin)
WB_REDUCTION(unsigned, max, umax)
WB_REDUCTION(unsigned, and, and)
WB_REDUCTION(unsigned, or, or)
WB_REDUCTION(unsigned, xor, xor)
#endif

// Only for the types that CUDA has, so that what compiles here compiles for a GPU too.
#define WB_ATOMIC(T, name, built_in) \
  WB_FUNCTION T name(T* address, T value) { return built_in(address, value, __ATOMIC_RELAXED); }
#define WB_COMPARE_AND_SWAP(T)                                                                    \
  WB_FUNCTION T atomicCAS(T* address, T old, T value) {                                           \
    __atomic_compare_exchange_n(address, &old, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
    return old;                                                                                   \
  }
#define WB_INTEGER_ATOMICS(T)                 \
  WB_ATOMIC(T, atomicMin, __atomic_fetch_min) \
  WB_ATOMIC(T, atomicMax, __atomic_fetch_max) \
  WB_ATOMIC(T, atomicAnd, __atomic_fetch_and) \
  WB_ATOMIC(T, atomicOr, __atomic_fetch_or)   \
  WB_ATOMIC(T, atomicXor, __atomic_fetch_xor)
#define WB_ALL_ATOMICS(T)                       \
  WB_INTEGER_ATOMICS(T)                         \
  WB_ATOMIC(T, atomicAdd, __atomic_fetch_add)   \
  WB_ATOMIC(T, atomicExch, __atomic_exchange_n) \
  WB_COMPARE_AND_SWAP(T)

WB_ALL_ATOMICS(int)
WB_ALL_ATOMICS(unsigned)
WB_ALL_ATOMICS(unsigned long long)
WB_INTEGER_ATOMICS(long long)
WB_COMPARE_AND_SWAP(unsigned short)
WB_ATOMIC(int, atomicSub, __atomic_fetch_sub)
WB_ATOMIC(unsigned, atomicSub, __atomic_fetch_sub)
WB_ATOMIC(unsigned, atomicInc, __atomic_fetch_uinc)
WB_ATOMIC(unsigned, atomicDec, __atomic_fetch_udec)
WB_ATOMIC(float, atomicAdd, __atomic_fetch_add)
WB_ATOMIC(double, atomicAdd, __atomic_fetch_add)
WB_FUNCTION float atomicExch(float* address, float value) {
  return __int_as_float(atomicExch(reinterpret_cast<int*>(address), __float_as_int(value)));
}

// A narrower or a wider scope changes nothing on the simulator.
#define WB_SCOPED(name, scope)                              \
  template <class T, class... Values>                       \
  WB_FUNCTION T name##scope(T* address, Values... values) { \
    return name(address, values...);                        \
  }
#define WB_SCOPES(name) WB_SCOPED(name, _block) WB_SCOPED(name, _system)
// clang-format off
WB_SCOPES(atomicAdd) WB_SCOPES(atomicSub) WB_SCOPES(atomicInc) WB_SCOPES(atomicDec)
WB_SCOPES(atomicMin) WB_SCOPES(atomicMax) WB_SCOPES(atomicExch) WB_SCOPES(atomicCAS)
WB_SCOPES(atomicAnd) WB_SCOPES(atomicOr) WB_SCOPES(atomicXor);
// clang-format on

// The simulator has no caches, so a hint for them changes nothing.
#define WB_HINTED_LOAD(name)             \
  template <class T>                     \
  WB_FUNCTION T name(const T* address) { \
    return *address;                     \
  }
#define WB_HINTED_STORE(name)                  \
  template <class T>                           \
  WB_FUNCTION void name(T* address, T value) { \
    *address = value;                          \
  }
// clang-format off
WB_HINTED_LOAD(__ldg) WB_HINTED_LOAD(__ldca) WB_HINTED_LOAD(__ldcg) WB_HINTED_LOAD(__ldcs)
WB_HINTED_LOAD(__ldlu) WB_HINTED_LOAD(__ldcv)
WB_HINTED_STORE(__stwb) WB_HINTED_STORE(__stcg) WB_HINTED_STORE(__stcs) WB_HINTED_STORE(__stwt);
// clang-format on

#define WB_SPACE(space, Space, built_in, number)                          \
  WB_FUNCTION __attribute__((const)) bool __is##Space(const void* p) {    \
    return __nvvm_isspacep_##built_in(p);                                 \
  }                                                                       \
  WB_FUNCTION size_t __cvta_generic_to_##space(const void* p) {           \
    return (size_t)(const void __attribute__((address_space(number)))*)p; \
  }                                                                       \
  WB_FUNCTION void* __cvta_##space##_to_generic(size_t address) {         \
    return (void*)(void __attribute__((address_space(number)))*)address;  \
  }

WB_SPACE(global, Global, global, 1);
WB_SPACE(shared, Shared, shared, 3);
WB_SPACE(constant, Constant, const, 4);
WB_SPACE(local, Local, local, 5);
