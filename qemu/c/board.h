#ifndef BOARD_H
#define BOARD_H

void board_print(const char *text);
__attribute__((noreturn)) void board_exit(int status);

#endif
