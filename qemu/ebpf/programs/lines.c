// Counts the lines of a text protocol, up to the empty one that ends its header.

#include "program.h"

uint64_t run(uint8_t *packet, uint64_t length) {
    uint32_t lines = 0, column = 0;
    for (const uint8_t *next = packet; next != packet + length; next++) {
        if (*next != '\n') {
            column += *next != '\r';
        } else if (column == 0) {
            break;
        } else {
            lines++;
            column = 0;
        }
    }
    return lines;
}
