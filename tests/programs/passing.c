// A library that is unloaded again after a few milliseconds of work.
void passing_work(void) {
  for (int step = 0; step < 10000000; ++step) __asm__ volatile("");
}
