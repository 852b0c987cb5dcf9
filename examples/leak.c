/* A list that is freed from the wrong node.
 *
 *   cc -g examples/leak.c -o leak && accelscope run --host all -- ./leak
 */
#include <stdlib.h>

struct Node {
  struct Node* next;
  char payload[1016];
};

static struct Node* push(struct Node* head) {
  struct Node* node = calloc(1, sizeof *node);
  if (!node) abort();
  node->next = head;
  return node;
}

int main(void) {
  struct Node* head = NULL;
  for (int i = 0; i < 100; ++i) head = push(head);
  free(head); /* The other 99 nodes are now out of reach. */
  return 0;
}
