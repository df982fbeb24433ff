/* Answers the HTTP request GET /N/FORMULA on the Unix socket calc.sock, until it is killed.
   Each request gets a process of its own. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "calc.h"

static void answer(int client) {
  char request[1024] = "", formula[256];
  unsigned long n;
  if (read(client, request, sizeof request - 1) > 0 &&
      sscanf(request, "GET /%lu/%255s", &n, formula) == 2)
    dprintf(client, "HTTP/1.0 200 OK\r\n\r\n%lu\n", calc_sum(formula, n));
  else
    dprintf(client, "HTTP/1.0 400 Bad Request\r\n\r\n");
}

int main(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "calc.sock"};
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  unlink(address.sun_path);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16)) {
    perror(address.sun_path);
    return 1;
  }
  signal(SIGCHLD, SIG_IGN);
  for (;;) {
    int client = accept(listener, NULL, NULL);
    if (client >= 0 && fork() == 0) {
      answer(client);
      _exit(0);
    }
    close(client);
  }
}
