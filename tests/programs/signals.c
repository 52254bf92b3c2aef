// Prints "ready", and then "got N" for each signal N. It ends at the highest, which Linux hands over last.
#include <signal.h>
#include <stdio.h>

int main(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  setlinebuf(stdout);
  puts("ready");
  for (int number; (number = sigwaitinfo(&all, NULL)) != SIGRTMAX;) {
    if (number > 0) printf("got %d\n", number);
  }
}
