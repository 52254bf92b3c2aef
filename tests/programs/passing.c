// A library that is unloaded again after a few milliseconds of work.
static __attribute__((noipa)) void hidden_work(void) {
  for (int step = 0; step < 10000000; ++step) __asm__ volatile("");
}

void passing_work(void) {
  hidden_work();
  __asm__ volatile("");
}
