// C firmware that builds a function, hosts a plug-in, and runs that again from an image. It has no heap.

#include "board.h"
#include "thimble.h"

#define TEXT(number) #number
#define LINE(number) TEXT(number)
#define CHECK(condition) \
    do { if (!(condition)) fail("line " LINE(__LINE__) ": " #condition); } while (0)

enum { PAGE_BYTES = 256 };

static uint64_t memory[(96 << 10) / 8];
static uint64_t code[1024];
static uint8_t flash[4096] __attribute__((aligned(16)));
static thimble_error error;

// (import "host" "report" (func (param i32) (result i32))) (memory (export "memory") 1)
// (func (export "handle") (param i32 i32) (result i32)
//   (i32.store8 (i32.const 0) (local.get 0))
//   (call 0 (i32.div_u (i32.mul (local.get 0) (i32.const 100)) (local.get 1))))
static const uint8_t wasm[] =
    "\0asm\1\0\0\0"
    "\1\x0c\2\x60\1\x7f\1\x7f\x60\2\x7f\x7f\1\x7f"
    "\2\x0f\1\4host\6report\0\0"
    "\3\2\1\1"
    "\5\3\1\0\1"
    "\7\x13\2\6memory\2\0\6handle\0\1"
    "\x0a\x16\1\x14\0\x41\0\x20\0\x3a\0\0\x20\0\x41\xe4\0\x6c\x20\1\x6e\x10\0\x0b";

static void print_error(void) {
    char text[120];
    board_print(thimble_error_text(&error, text, sizeof text) == THIMBLE_OK ? text : "no error");
    board_print("\n");
}

__attribute__((noreturn)) static void fail(const char *message) {
    board_print(message);
    board_print("\n");
    print_error();
    board_exit(1);
}

void thimble_fatal(void) { fail("a fault in Thimble"); }

static int32_t square(int32_t number) { return number * number; }

// int32_t sum_of_squares(const int16_t *samples, int32_t count), for a count above zero.
static void sum_of_squares(thimble_builder *b, void *context) {
    *(thimble_builder **)context = b;
    const thimble_access sample = {.of = THIMBLE_I32, .narrow_bytes = 2, .is_signed = 1};
    thimble_variable next = thimble_parameter_variable(b, 0), left = thimble_parameter_variable(b, 1);
    thimble_variable total = thimble_new_variable(b, THIMBLE_I32);
    thimble_label again = thimble_new_label(b);
    thimble_bind_loop(b, again);
    thimble_value loaded = thimble_load(b, &sample, thimble_get(b, next));
    thimble_value squared = thimble_call(b, thimble_external(b, (uintptr_t)square), &loaded, 1, THIMBLE_I32);
    thimble_set(b, total, thimble_binary(b, THIMBLE_ADD, thimble_get(b, total), squared));
    thimble_set(b, next, thimble_offset(b, thimble_get(b, next), thimble_constant(b, THIMBLE_I32, 2)));
    thimble_set(b, left, thimble_binary(b, THIMBLE_SUB, thimble_get(b, left), thimble_constant(b, THIMBLE_I32, 1)));
    thimble_branch_if(b, thimble_get(b, left), again);
    thimble_seal(b, again);
    thimble_return(b, thimble_get(b, total));
}

// Applies the operation in the context to a float and an integer.
static void mistaken(thimble_builder *b, void *context) {
    thimble_return(b, thimble_binary(b, *(uint32_t *)context, thimble_constant(b, THIMBLE_F32, 0), thimble_parameter(b, 1)));
}

static uint32_t count_ranges(void *context, void *start, size_t length) {
    CHECK((uintptr_t)start % 64 == 0 && length % 64 == 0);
    ++*(int *)context;
    return 0;
}

static void build_a_function(void) {
    static const thimble_type parameters[] = {THIMBLE_PTR, THIMBLE_I32};
    static const int16_t samples[] = {3, -4, 12};
    int ranges = 0;
    const thimble_platform platform = {.context = &ranges, .granule_bytes = 64, .publish = count_ranges, .retire = count_ranges};
    thimble_jit jit;
    thimble_function function;
    thimble_builder *kept = 0;
    thimble_code address;
    CHECK(thimble_jit_create(&jit, memory, 64, code, sizeof code, 2, 0, 0, &error) == THIMBLE_NO_ROOM);
    CHECK(thimble_jit_create(&jit, memory, 40 << 10, code, sizeof code, 2, 0, &platform, &error) == THIMBLE_OK);
    CHECK(thimble_jit_compile(&jit, &function, parameters, 2, THIMBLE_I32, sum_of_squares, &kept, &error) == THIMBLE_OK);
    CHECK(thimble_function_code(&function, &address) == THIMBLE_OK);
    CHECK(((int32_t (*)(const int16_t *, int32_t))address)(samples, 3) == 169);
    CHECK(thimble_parameter(kept, 0) == 0 && thimble_parameter(0, 0) == 0);

    thimble_function refused;
    uint32_t operation = THIMBLE_NOT;
    CHECK(thimble_jit_compile(&jit, &refused, parameters, 2, THIMBLE_I32, mistaken, &operation, &error) == THIMBLE_BAD_ARGUMENT);
    operation = THIMBLE_ADD;
    CHECK(thimble_jit_compile(&jit, &refused, parameters, 2, THIMBLE_I32, mistaken, &operation, &error) == THIMBLE_MISUSE);
    print_error();

    CHECK(thimble_function_destroy(&function) == THIMBLE_OK);
    CHECK(thimble_function_code(&function, &address) == THIMBLE_STALE_HANDLE);
    CHECK(thimble_jit_destroy(&jit) == THIMBLE_OK && ranges == 2);
    CHECK(thimble_jit_destroy(&jit) == THIMBLE_STALE_HANDLE && thimble_jit_destroy(0) == THIMBLE_BAD_ARGUMENT);
}

static thimble_plugin plugin;
static uint8_t stop;

static uint32_t report(const thimble_host_call *call) {
    int32_t percent = call->arguments[0].value.i32;
    CHECK(call->context == &plugin && call->memory_bytes == 65536 && thimble_plugin_destroy(&plugin) == THIMBLE_BUSY);
    call->results[0].value.i32 = percent + call->memory[0];
    return percent > 100 ? 7 : 0;
}

static thimble_status handle(int32_t reading, int32_t scale, int32_t *answer) {
    const thimble_number arguments[] = {{THIMBLE_I32, {reading}}, {THIMBLE_I32, {scale}}};
    thimble_number result = {THIMBLE_VOID, {0}};
    thimble_status status = thimble_plugin_call(&plugin, "handle", arguments, 2, &result, 1, &error);
    *answer = result.value.i32;
    return status;
}

static void use_the_plugin(void) {
    int32_t answer;
    uint8_t *bytes;
    size_t length;
    CHECK(handle(2, 0, &answer) == THIMBLE_TRAP);
    print_error();
    CHECK(handle(3, 2, &answer) == THIMBLE_TRAP && error.code == 7);
    stop = 1;
    CHECK(handle(1, 1, &answer) == THIMBLE_TRAP && stop == 0);
    CHECK(handle(30, 120, &answer) == THIMBLE_OK && answer == 25 + 30);
    CHECK(thimble_plugin_memory(&plugin, "memory", &bytes, &length) == THIMBLE_OK && bytes[0] == 30 && length == 65536);
    CHECK(thimble_plugin_call(&plugin, "other", 0, 0, 0, 0, 0) == THIMBLE_NO_EXPORT);
    CHECK(thimble_plugin_call(&plugin, "handle", 0, 0, 0, 0, 0) == THIMBLE_WRONG_TYPES);
    CHECK(thimble_plugin_destroy(&plugin) == THIMBLE_OK && handle(1, 1, &answer) == THIMBLE_STALE_HANDLE);
}

static uint32_t append(void *context, const uint8_t *page) {
    size_t *written = context;
    if (*written == sizeof flash) {
        return 1;
    }
    for (size_t index = 0; index < PAGE_BYTES; index++) {
        flash[(*written)++] = page[index];
    }
    return 0;
}

static void host_a_plugin(void) {
    thimble_import imports[] = {{"host", "report", "i:", report}};
    const thimble_host host = {imports, 1, &plugin, 8 << 10, &stop};
    CHECK(thimble_plugin_load(&plugin, memory, sizeof memory, wasm, sizeof wasm - 1, &host, 0, 0, &error) == THIMBLE_REFUSED);
    imports[0].types = "i:i";
    CHECK(thimble_plugin_load(&plugin, memory, sizeof memory, wasm, sizeof wasm - 1, &host, 0, 0, &error) == THIMBLE_OK);
    const thimble_plugin first = plugin;
    use_the_plugin();

    size_t written = 0;
    thimble_image image;
    const thimble_sink sink = {.context = &written, .page_bytes = PAGE_BYTES, .append = append, .sequence = 4, .is_interruptible = 1};
    const thimble_options quick = {.level = THIMBLE_O0, .arena_bytes = 16 << 10};
    CHECK(thimble_image_open(&image, flash, sizeof flash, &error) == THIMBLE_BAD_IMAGE);
    CHECK(thimble_image_save(&sink, memory, sizeof memory, wasm, sizeof wasm - 1, &quick, &error) == THIMBLE_OK);
    CHECK(thimble_image_open(&image, flash, sizeof flash, &error) == THIMBLE_OK);
    CHECK(image.sequence == 4 && image.wasm_bytes == sizeof wasm - 1);
    CHECK(thimble_plugin_load_image(&plugin, memory, sizeof memory, flash, sizeof flash, &host, &error) == THIMBLE_OK);
    CHECK(thimble_plugin_destroy(&first) == THIMBLE_STALE_HANDLE);
    use_the_plugin();
}

int main(void) {
    build_a_function();
    host_a_plugin();
    board_print(thimble_status_text(THIMBLE_OK));
    return 0;
}
