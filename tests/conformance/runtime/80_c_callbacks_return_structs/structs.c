#include <stdbool.h>
#include <stdint.h>

struct mixed { int32_t count; double weight; };
struct wide { int64_t parts[3]; bool is_set; };

double weigh(struct mixed (*make)(int32_t, float)) {
  struct mixed made = make(2, 1.5f);
  return made.count * made.weight;
}

int64_t total(struct wide (*widen)(struct mixed)) {
  struct wide made = widen((struct mixed){7, 2.0});
  return made.parts[0] + made.parts[1] + made.parts[2] + 4000 * made.is_set;
}
