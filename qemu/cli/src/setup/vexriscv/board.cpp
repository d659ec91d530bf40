// The board around the VexRiscv core: RAM without wait states, and a few ports.
// `qemu/firmware/src/arch/ports.rs` is the firmware's side of them.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "VBoard.h"

namespace {

// The core caches only addresses whose top bit is clear.
constexpr uint32_t RAM_START = 0x40000000, RAM_BYTES = 0x40000000;
constexpr uint32_t REQUEST = 0xf0000000, REPLY = 0xf0000004, CONSOLE = 0xf0000008,
                   EXIT = 0xf000000c, QUESTIONS = 0xf0000010, ANSWERS = 0xf0000014;
constexpr int FAULT_STATUS = 102;

uint32_t *ram;
FILE *request, *reply, *console;

[[noreturn]] void fail(const char *what) {
    std::perror(what);
    std::exit(EXIT_FAILURE);
}

FILE *open_file(const char *name, const char *mode) {
    FILE *file = std::fopen(name, mode);
    if (!file)
        fail(name);
    return file;
}

uint32_t word_at(FILE *file, uint32_t offset) {
    uint32_t word = 0;
    if (std::fseek(file, offset, SEEK_SET) != 0 || std::fread(&word, 4, 1, file) != 1)
        fail("the image is cut short");
    return word;
}

// Copies the segments of a 32-bit ELF file into RAM. The core starts at its first byte.
void load(FILE *image) {
    const uint32_t headers = word_at(image, 28), count = word_at(image, 44) & 0xffff;
    for (uint32_t header = headers; header < headers + 32 * count; header += 32) {
        const uint32_t start = word_at(image, header + 12) - RAM_START;
        const uint32_t bytes = word_at(image, header + 16);
        if (word_at(image, header) != 1 || bytes == 0)
            continue;
        if (start >= RAM_BYTES || bytes > RAM_BYTES - start ||
            std::fseek(image, word_at(image, header + 4), SEEK_SET) != 0 ||
            std::fread(reinterpret_cast<char *>(ram) + start, bytes, 1, image) != 1)
            fail("the image is not for this board");
    }
}

// Null outside RAM.
uint32_t *in_ram(uint32_t address) {
    return address - RAM_START < RAM_BYTES ? &ram[(address - RAM_START) / 4] : nullptr;
}

// The core ignores its buses' error lines, so the board has to end the run. It reads a whole
// cache line at once, so the address is not always the one that the instruction asked for.
[[noreturn]] void fault(const char *access, uint32_t address) {
    std::fprintf(console, "processor fault: %s fault, outside RAM near 0x%x\n", access, address);
    std::exit(FAULT_STATUS);
}

uint32_t read_data(uint32_t address) {
    if (const uint32_t *word = in_ram(address))
        return *word;
    if (address == ANSWERS) {
        // These two pipes are there only while a guest is served.
        static FILE *const answers = open_file("answers", "rb");
        const bool has_ended = std::feof(answers) || std::ferror(answers);
        return static_cast<uint32_t>(has_ended ? EOF : std::fgetc(answers));
    }
    if (address != REQUEST)
        fault("load", address);
    return static_cast<uint32_t>(std::fgetc(request));
}

void pass_on(uint32_t value, FILE *file) {
    if (std::fputc(value & 0xff, file) == EOF || std::fflush(file) != 0)
        fail("cannot pass on the firmware's output");
}

void write_data(uint32_t address, uint32_t value, unsigned lanes) {
    if (uint32_t *word = in_ram(address)) {
        // Each bit of `lanes` spreads over its byte.
        const uint32_t mask = (lanes * 0x204081 & 0x1010101) * 0xff;
        *word = (*word & ~mask) | (value & mask);
    } else if (address == REPLY || address == CONSOLE) {
        pass_on(value, address == REPLY ? reply : console);
    } else if (address == QUESTIONS) {
        static FILE *const questions = open_file("questions", "ab");
        pass_on(value, questions);
    } else if (address == EXIT) {
        std::exit(value & 0xff);
    } else {
        fault("store", address);
    }
}

} // namespace

int main(int count, char **arguments) {
    ram = static_cast<uint32_t *>(std::calloc(RAM_BYTES, 1));
    if (count != 2 || !ram)
        fail("the board needs an image, and room for its RAM");
    load(open_file(arguments[1], "rb"));
    request = open_file("request", "rb");
    reply = open_file("reply", "ab");
    console = open_file("console", "ab");

    VBoard board;
    for (;;) {
        board.clk = 0;
        board.eval();
        board.clk = 1;
        board.eval();
        if (board.fetches) {
            // A fetch may be a wrong guess. Zero is an illegal instruction, should it be run.
            const uint32_t *word = in_ram(board.fetch_word * 4);
            board.fetched = word ? *word : 0;
        }
        if (board.accesses && board.stores)
            write_data(board.data_word * 4, board.stored, board.lanes);
        else if (board.accesses)
            board.loaded = read_data(board.data_word * 4);
    }
}
