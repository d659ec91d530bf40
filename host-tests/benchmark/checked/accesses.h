/* Takes the place of wasm2c's loads and stores. Each still has its bounds check, but the memory's
   address and size are constants, and every access counts as aligned. */

#undef DEFINE_LOAD
#undef DEFINE_STORE

#define CHECKED(type, address) \
  (*({ \
    typedef type __attribute__((may_alias)) aliasing; \
    if (UNLIKELY(address > MEMORY_BYTES - sizeof(type))) TRAP(OOB); \
    (aliasing *)(linear_memory + (uintptr_t)address); \
  }))

#define DEFINE_LOAD(name, stored, extended, result) \
  __attribute__((always_inline)) static inline result name(wasm_rt_memory_t *memory, u64 address) { \
    return (result)(extended)CHECKED(stored, address); \
  }

#define DEFINE_STORE(name, stored, given) \
  __attribute__((always_inline)) static inline void name(wasm_rt_memory_t *memory, u64 address, given value) { \
    CHECKED(stored, address) = (stored)value; \
  }
