// `without_perf all|fatal|system COMMAND...` runs a command with perf events refused, as a container does; fatal, as in
// a confined service; or with only their samples of system time refused, as for most users.
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int is_fatal = argc > 1 && !strcmp(argv[1], "fatal");
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, is_fatal ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return 1;
  if (strcmp(argv[1], "system") && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 1;
  // Only root has these to lose. The last is CAP_PERFMON, which older headers lack.
  const int capabilities[] = {CAP_SYS_ADMIN, CAP_IPC_LOCK, 38};
  for (int at = 0; at < 3; ++at) prctl(PR_CAPBSET_DROP, capabilities[at], 0, 0, 0);
  execvp(argv[2], argv + 2);
  return 127;
}
