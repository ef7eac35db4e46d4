#include <stddef.h>

void count_up(unsigned char *start, size_t capacity, size_t *length, unsigned char from) {
  for (*length = 0; *length < capacity && *length < 4; ++*length) start[*length] = from++;
}
