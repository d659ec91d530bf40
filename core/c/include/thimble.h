// Thimble for C: see docs/c.md. This file is generated from core/c/src.
//
// The caller owns all memory. A pointer may be null where its description says so, and otherwise that is an error.
// `error` may always be null. Pointers that are not null must be valid, and texts end in a zero byte.

#ifndef THIMBLE_H
#define THIMBLE_H

#include <stddef.h>
#include <stdint.h>

// For `thimble_binary`. docs/ir.md has the meaning of each operation.
#define THIMBLE_ADD 100

#define THIMBLE_SUB 101

#define THIMBLE_MUL 102

#define THIMBLE_DIV 103

#define THIMBLE_DIV_UNSIGNED 104

#define THIMBLE_REM 105

#define THIMBLE_REM_UNSIGNED 106

#define THIMBLE_AND 107

#define THIMBLE_OR 108

#define THIMBLE_XOR 109

#define THIMBLE_SHIFT_LEFT 110

#define THIMBLE_SHIFT_RIGHT 111

#define THIMBLE_SHIFT_RIGHT_UNSIGNED 112

#define THIMBLE_ROTATE_LEFT 113

#define THIMBLE_ROTATE_RIGHT 114

#define THIMBLE_MUL_HIGH 115

#define THIMBLE_MUL_HIGH_UNSIGNED 116

#define THIMBLE_MIN 117

#define THIMBLE_MAX 118

#define THIMBLE_MIN_UNSIGNED 119

#define THIMBLE_MAX_UNSIGNED 120

#define THIMBLE_ADD_SATURATING 121

#define THIMBLE_ADD_SATURATING_UNSIGNED 122

#define THIMBLE_SUB_SATURATING 123

#define THIMBLE_SUB_SATURATING_UNSIGNED 124

#define THIMBLE_MUL_Q15 125

#define THIMBLE_MUL_Q31 126

#define THIMBLE_ADD_OVERFLOWS 127

#define THIMBLE_ADD_OVERFLOWS_UNSIGNED 128

#define THIMBLE_SUB_OVERFLOWS 129

#define THIMBLE_SUB_OVERFLOWS_UNSIGNED 130

#define THIMBLE_MUL_OVERFLOWS 131

#define THIMBLE_MUL_OVERFLOWS_UNSIGNED 132

#define THIMBLE_COPY_SIGN 133

// For `thimble_unary`.
#define THIMBLE_NEGATE 200

#define THIMBLE_NOT 201

#define THIMBLE_ABS 202

#define THIMBLE_LEADING_ZEROS 203

#define THIMBLE_TRAILING_ZEROS 204

#define THIMBLE_COUNT_ONES 205

#define THIMBLE_SWAP_BYTES 206

#define THIMBLE_SQRT 207

#define THIMBLE_CEIL 208

#define THIMBLE_FLOOR 209

#define THIMBLE_TRUNC 210

#define THIMBLE_NEAREST 211

// For `thimble_compare`, on integers and pointers.
#define THIMBLE_EQUAL 300

#define THIMBLE_NOT_EQUAL 301

#define THIMBLE_SIGNED_LESS 302

#define THIMBLE_SIGNED_GREATER_OR_EQUAL 303

#define THIMBLE_SIGNED_GREATER 304

#define THIMBLE_SIGNED_LESS_OR_EQUAL 305

#define THIMBLE_UNSIGNED_LESS 306

#define THIMBLE_UNSIGNED_GREATER_OR_EQUAL 307

#define THIMBLE_UNSIGNED_GREATER 308

#define THIMBLE_UNSIGNED_LESS_OR_EQUAL 309

// For `thimble_compare`, on floats.
#define THIMBLE_FLOAT_EQUAL 400

#define THIMBLE_FLOAT_NOT_EQUAL 401

#define THIMBLE_FLOAT_LESS 402

#define THIMBLE_FLOAT_LESS_OR_EQUAL 403

#define THIMBLE_FLOAT_GREATER 404

#define THIMBLE_FLOAT_GREATER_OR_EQUAL 405

#define THIMBLE_O0 1

#define THIMBLE_O1 2

// It needs the part `o2`.
#define THIMBLE_O2 3

// What a call came to.
enum thimble_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  THIMBLE_OK = 0,
  // A pointer is null, a number is unknown or a text is malformed.
  THIMBLE_BAD_ARGUMENT = 1,
  // The handle was never made, or its object has been destroyed.
  THIMBLE_STALE_HANDLE = 2,
  // The object is in the middle of another call.
  THIMBLE_BUSY = 3,
  // Some lent memory is too small.
  THIMBLE_NO_ROOM = 4,
  // A front end broke a rule of the builder.
  THIMBLE_MISUSE = 5,
  // The module is malformed, invalid, unsupported or past a limit, or an import does not fit.
  THIMBLE_REFUSED = 6,
  THIMBLE_NO_EXPORT = 7,
  THIMBLE_WRONG_TYPES = 8,
  THIMBLE_TRAP = 9,
  // The image is absent, truncated, damaged or foreign.
  THIMBLE_BAD_IMAGE = 10,
  // The image must be compiled again.
  THIMBLE_STALE_IMAGE = 11,
  // A platform hook or a sink gave an error.
  THIMBLE_HOOK_FAILED = 12,
  THIMBLE_ABANDONED = 13,
  THIMBLE_FAILED = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum thimble_status thimble_status;
#else
typedef int32_t thimble_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a front end is given. Outside the front end, or as a null pointer, it does nothing.
typedef struct thimble_builder thimble_builder;

// The result of an operation. It lasts until the next cut.
typedef uint32_t thimble_value;

typedef uint32_t thimble_type;

// How a load or a store reaches memory. Only `of` must be given.
typedef struct thimble_access {
  thimble_type of;
  // Added to the pointer.
  int32_t offset;
  // 1, 2 or 4, for fewer bytes than the type has.
  uint8_t narrow_bytes;
  // Not zero if a narrow load extends the sign.
  uint8_t is_signed;
  // For an address that may be less aligned than the access is wide.
  uint8_t alignment;
  uint8_t is_volatile;
} thimble_access;

// Bytes in the frame.
typedef uint64_t thimble_slot;

// Read-only bytes beside the code.
typedef uint64_t thimble_data;

// A value that changes. It starts as zero, or as a parameter.
typedef uint32_t thimble_variable;

typedef uint32_t thimble_label;

// More about a call that failed. It is only written then.
typedef struct thimble_error {
  int32_t status;
  // What a host function or a hook gave, or else zero.
  uint32_t code;
  // For `thimble_error_text`.
  uint64_t details[7];
} thimble_error;

// Where an image goes, a whole page at a time. Each step gives zero, or a code of the board's own.
typedef struct thimble_sink {
  void *context;
  size_t page_bytes;
  // Null, or the step that erases, once everything has compiled.
  uint32_t (*begin)(void *context, size_t image_bytes);
  uint32_t (*append)(void *context, const uint8_t *page);
  // By this a firmware tells the newest of its images.
  uint32_t sequence;
  // Not zero for a plug-in that will be given a `stop` flag.
  uint8_t is_interruptible;
} thimble_sink;

// How to compile. Zeros give the defaults, as does a null pointer in place of the whole.
typedef struct thimble_options {
  // `THIMBLE_O1` by default.
  uint32_t level;
  // The compiler's budget: 64 KiB by default. A `thimble_jit` takes all that is left of its memory instead.
  size_t arena_bytes;
  // Null, or changes to the options of the library's own target, such as "+zbb,-strict-align".
  const char *features;
  // A bit for each general register that compiled code must leave alone.
  uint32_t reserved_registers;
} thimble_options;

// What a whole image holds.
typedef struct thimble_image {
  size_t length;
  uint32_t sequence;
  // How many of its first bytes a signature should cover.
  size_t signed_bytes;
  const uint8_t *signature;
  size_t signature_bytes;
  // Its module, to compile again if it is stale; or null.
  const uint8_t *wasm;
  size_t wasm_bytes;
} thimble_image;

// Names an object, and may be copied. All zeros names none.
typedef struct thimble_handle {
  void *place;
  size_t stamp;
} thimble_handle;

// A module that is running in one block of memory.
typedef struct thimble_plugin {
  struct thimble_handle handle;
} thimble_plugin;

typedef union thimble_bits {
  int32_t i32;
  int64_t i64;
  float f32;
  double f64;
} thimble_bits;

// An argument or a result.
typedef struct thimble_number {
  thimble_type of;
  union thimble_bits value;
} thimble_number;

// What a host function gets. The results already have their types, and are zero.
typedef struct thimble_host_call {
  void *context;
  const struct thimble_number *arguments;
  struct thimble_number *results;
  // The caller's linear memory. Check each offset and length that the guest gives against it.
  uint8_t *memory;
  size_t memory_bytes;
} thimble_host_call;

// A function that a module may import.
typedef struct thimble_import {
  const char *module;
  const char *name;
  // The parameters, a colon, and the results: `i` for i32, `I` for i64, `f` for f32 and `F` for f64, as in "ii:i".
  const char *types;
  // It gives zero, or a code with which the guest traps.
  uint32_t (*function)(const struct thimble_host_call *call);
} thimble_import;

// What a plug-in is given. Nothing here is needed once it has loaded, but for `context` and `stop`.
typedef struct thimble_host {
  const struct thimble_import *imports;
  size_t import_count;
  // For the host functions.
  void *context;
  // How much stack the guest may take below each call into it. The stack must have 4 KiB more, and what the host
  // functions need.
  size_t stack_bytes;
  // Null, or a flag that an interrupt may set to 1. The guest then traps soon, and the flag is cleared.
  uint8_t *stop;
} thimble_host;

// A compiler, and the memory for its code.
typedef struct thimble_jit {
  struct thimble_handle handle;
} thimble_jit;

// A step of a platform hook, for a whole number of granules. It gives zero, or a code of the board's own.
typedef uint32_t (*thimble_platform_step)(void *context, void *start, size_t length);

// How written bytes become runnable code: see docs/porting.md. Zeros, or a null pointer in place of the whole, suit
// one core whose memory is always writable and executable. Each step may be null.
typedef struct thimble_platform {
  void *context;
  // The unit of protection: zero, or a power of two.
  size_t granule_bytes;
  // What is added to the address at which code is written, to give the one at which it is fetched.
  size_t execute_offset;
  // Makes a free range writable.
  thimble_platform_step begin_writing;
  // Makes a range executable, for every core. Afterwards Thimble synchronises this core's caches.
  thimble_platform_step publish;
  // Undoes `publish`.
  thimble_platform_step retire;
} thimble_platform;

// A function that was built.
typedef struct thimble_function {
  struct thimble_handle jit;
  size_t stamp;
} thimble_function;

// Describes one function. It may be run several times, and must build the same function each time.
typedef void (*thimble_front_end)(struct thimble_builder *builder, void *context);

// The address of a built function. Cast it to the function's own type.
typedef void (*thimble_code)(void);

#define THIMBLE_VOID 0

#define THIMBLE_I32 1

#define THIMBLE_I64 2

#define THIMBLE_F32 3

#define THIMBLE_F64 4

#define THIMBLE_PTR 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

thimble_value thimble_parameter(struct thimble_builder *builder, size_t index);

// A narrower type takes the low bits. A float takes its bits as they are.
thimble_value thimble_constant(struct thimble_builder *builder, thimble_type of, uint64_t bits);

// A pointer to a function or an object of the firmware.
thimble_value thimble_external(struct thimble_builder *builder, size_t address);

thimble_value thimble_binary(struct thimble_builder *builder, uint32_t operation, thimble_value a, thimble_value b);

thimble_value thimble_unary(struct thimble_builder *builder, uint32_t operation, thimble_value a);

// Gives the `THIMBLE_I32` 0 or 1.
thimble_value thimble_compare(struct thimble_builder *builder, uint32_t condition, thimble_value a, thimble_value b);

// `a` if the condition is not zero, and otherwise `b`.
thimble_value thimble_select(struct thimble_builder *builder,
                             thimble_value condition,
                             thimble_value a,
                             thimble_value b);

// The same number in another type, where integers count as signed.
thimble_value thimble_convert(struct thimble_builder *builder, thimble_value a, thimble_type to);

thimble_value thimble_convert_unsigned(struct thimble_builder *builder, thimble_value a, thimble_type to);

thimble_value thimble_bitcast(struct thimble_builder *builder, thimble_value a, thimble_type to);

// Clamps a signed integer to what so many signed bits hold.
thimble_value thimble_saturate(struct thimble_builder *builder, thimble_value a, uint32_t bits);

// Clamps a signed integer to what so many unsigned bits hold.
thimble_value thimble_saturate_unsigned(struct thimble_builder *builder, thimble_value a, uint32_t bits);

thimble_value thimble_load(struct thimble_builder *builder, const struct thimble_access *access, thimble_value pointer);

void thimble_store(struct thimble_builder *builder,
                   const struct thimble_access *access,
                   thimble_value pointer,
                   thimble_value stored);

// A pointer plus a number of bytes.
thimble_value thimble_offset(struct thimble_builder *builder, thimble_value pointer, thimble_value bytes);

thimble_slot thimble_new_slot(struct thimble_builder *builder, uint32_t bytes, uint32_t alignment);

thimble_value thimble_slot_address(struct thimble_builder *builder, thimble_slot slot);

thimble_data thimble_new_data(struct thimble_builder *builder, const void *bytes, size_t length);

thimble_value thimble_data_address(struct thimble_builder *builder, thimble_data data);

thimble_variable thimble_new_variable(struct thimble_builder *builder, thimble_type of);

thimble_variable thimble_parameter_variable(struct thimble_builder *builder, size_t index);

thimble_value thimble_get(struct thimble_builder *builder, thimble_variable variable);

void thimble_set(struct thimble_builder *builder, thimble_variable variable, thimble_value to);

thimble_label thimble_new_label(struct thimble_builder *builder);

// Places a label, after every branch to it.
void thimble_bind(struct thimble_builder *builder, thimble_label label);

// Places a label that later code may branch back to, until it is sealed.
void thimble_bind_loop(struct thimble_builder *builder, thimble_label label);

void thimble_seal(struct thimble_builder *builder, thimble_label label);

void thimble_jump(struct thimble_builder *builder, thimble_label label);

void thimble_branch_if(struct thimble_builder *builder, thimble_value condition, thimble_label label);

void thimble_branch_unless(struct thimble_builder *builder, thimble_value condition, thimble_label label);

void thimble_switch(struct thimble_builder *builder,
                    thimble_value index,
                    const thimble_label *cases,
                    size_t case_count,
                    thimble_label otherwise);

// Calls the C function that a pointer leads to. `result` may be `THIMBLE_VOID`.
thimble_value thimble_call(struct thimble_builder *builder,
                           thimble_value callee,
                           const thimble_value *arguments,
                           size_t argument_count,
                           thimble_type result);

thimble_value thimble_call_self(struct thimble_builder *builder, const thimble_value *arguments, size_t argument_count);

void thimble_return(struct thimble_builder *builder, thimble_value result);

void thimble_return_void(struct thimble_builder *builder);

// Raises the processor's exception if the condition is not zero.
void thimble_trap_if(struct thimble_builder *builder, thimble_value condition, uint32_t code);

// Lets a long function be compiled in regions. Call it wherever no `thimble_value` is needed any more.
void thimble_cut_if_full(struct thimble_builder *builder);

// Makes compiling end with `THIMBLE_ABANDONED`.
void thimble_abandon(struct thimble_builder *builder);

// A status in words.
const char *thimble_status_text(int32_t status);

// Writes an error's whole message, cut to `capacity` with its zero byte. Only a firmware that calls this holds the
// messages.
thimble_status thimble_error_text(const struct thimble_error *error, char *text, size_t capacity);

// Compiles a module into an image. `memory` holds the arena, the module's tables, a page and one function's code,
// and is free again afterwards.
thimble_status thimble_image_save(const struct thimble_sink *sink,
                                  void *memory,
                                  size_t memory_bytes,
                                  const uint8_t *wasm,
                                  size_t wasm_bytes,
                                  const struct thimble_options *options,
                                  struct thimble_error *error);

// Checks the image that a slot starts with, and says what it holds.
thimble_status thimble_image_open(struct thimble_image *image,
                                  const uint8_t *slot,
                                  size_t slot_bytes,
                                  struct thimble_error *error);

// Checks an image and starts it where it lies, which must be executable and on a 16-byte boundary. It needs no
// compiler, and takes code that suits the library's own target. A checksum is no signature: the caller vouches that
// nobody has changed the image on purpose.
thimble_status thimble_plugin_load_image(struct thimble_plugin *plugin,
                                         void *memory,
                                         size_t memory_bytes,
                                         const uint8_t *slot,
                                         size_t slot_bytes,
                                         const struct thimble_host *host,
                                         struct thimble_error *error);

// Makes a compiler in `memory`, for up to `most_functions` at a time in `code`, which must be executable. All but
// about 1 KiB of `memory`, and 128 bytes for each function, is the arena.
thimble_status thimble_jit_create(struct thimble_jit *jit,
                                  void *memory,
                                  size_t memory_bytes,
                                  void *code,
                                  size_t code_bytes,
                                  size_t most_functions,
                                  const struct thimble_options *options,
                                  const struct thimble_platform *platform,
                                  struct thimble_error *error);

// Ends a compiler and all its functions. Both blocks are the caller's again.
thimble_status thimble_jit_destroy(const struct thimble_jit *jit);

// Compiles what `front_end` builds. `result` may be `THIMBLE_VOID`.
thimble_status thimble_jit_compile(const struct thimble_jit *jit,
                                   struct thimble_function *function,
                                   const thimble_type *parameters,
                                   size_t parameter_count,
                                   thimble_type result,
                                   thimble_front_end front_end,
                                   void *context,
                                   struct thimble_error *error);

// Where to call a function, until it is destroyed.
thimble_status thimble_function_code(const struct thimble_function *function, thimble_code *code);

// Frees a function's code for later ones.
thimble_status thimble_function_destroy(const struct thimble_function *function);

// Compiles a module and starts it, all in `memory`, which must be executable. What the code, the tables and the store
// leave of that is linear memory. `wasm` must last as long as the plug-in.
thimble_status thimble_plugin_load(struct thimble_plugin *plugin,
                                   void *memory,
                                   size_t memory_bytes,
                                   const uint8_t *wasm,
                                   size_t wasm_bytes,
                                   const struct thimble_host *host,
                                   const struct thimble_options *options,
                                   const struct thimble_platform *platform,
                                   struct thimble_error *error);

// Calls an export. The counts must be those of its type. After a trap the plug-in can be called again.
thimble_status thimble_plugin_call(const struct thimble_plugin *plugin,
                                   const char *name,
                                   const struct thimble_number *arguments,
                                   size_t argument_count,
                                   struct thimble_number *results,
                                   size_t result_count,
                                   struct thimble_error *error);

// Where the linear memory is that is exported under this name. A call may make it longer.
thimble_status thimble_plugin_memory(const struct thimble_plugin *plugin,
                                     const char *name,
                                     uint8_t **start,
                                     size_t *length);

// Ends a plug-in. Its memory is the caller's again.
thimble_status thimble_plugin_destroy(const struct thimble_plugin *plugin);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* THIMBLE_H */
