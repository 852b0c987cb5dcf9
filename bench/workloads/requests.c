/* Writes the points that a server's three processes would, for as many requests as it is told. Each
 * has 96 tokens in and 16 out, streams them, and is in batches of 32. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accelscope/accelscope.h"

enum { batch = 32, prompt = 96, output = 16, capacity = 8192 };

static char ids[batch][33];
static accelscope_detail details[2 * batch + 4];

static void name_requests(long wave) {
  for (int index = 0; index < batch; ++index) {
    const unsigned long number = (unsigned long)(wave * batch + index) + 1;
    (void)snprintf(ids[index], sizeof ids[index], "%016lx%016lx", number * 0x9e3779b97f4a7c15UL,
                   number * 0xc2b2ae3d27d4eb4fUL);
    details[index] = accelscope_request(ids[index]);
  }
}

static void span(const char* name, const accelscope_detail* first, size_t count) {
  accelscope_span_end(accelscope_span_begin("", name, first, count), NULL, 0);
}

static void tell(const char* name, int index, const char* key, long value, const char* other_key,
                 long other_value) {
  const accelscope_detail few[] = {details[index], accelscope_integer(key, value),
                                   accelscope_integer(other_key, other_value)};
  accelscope_instant("", name, few, 3);
}

static void level(const char* name, long used) {
  const accelscope_detail few[] = {accelscope_integer("totalBlocks", capacity),
                                   accelscope_integer("FreeBlocks", capacity - used),
                                   accelscope_integer("tokenBytes", 46080)};
  accelscope_instant("", name, few, 3);
}

static void receive(void) {
  for (int index = 0; index < batch; ++index) {
    accelscope_instant("", "httpReq", &details[index], 1);
    span("tokenize", &details[index], 1);
    span("send_to_scheduler.dispatch", &details[index], 1);
  }
}

static void schedule(void) {
  level("free", 0);
  for (int index = 0; index < batch; ++index) {
    accelscope_instant("", "recvReq", &details[index], 1);
    span("processReq", &details[index], 1);
    accelscope_instant("", "Enqueue", &details[index], 1);
    tell("HitCache", index, "promptTokens", prompt, "cachedTokens", 0);
    accelscope_instant("", "Dequeue", &details[index], 1);
  }
  for (int step = 0; step < output; ++step) {
    details[batch] = accelscope_text("batch_type", step == 0 ? "prefill" : "decode");
    details[batch + 1] = accelscope_text("device", "cpu");
    for (int index = 0; index < batch; ++index)
      details[batch + 2 + index] = accelscope_integer("tokens", step == 0 ? prompt : 1);
    accelscope_instant("", "kvAllocate", details, 2 * batch + 2);
    span("batchFrameworkProcessing", details, batch + 1);
    level("allocate", (long)batch * (prompt + step));
    const accelscope_span model = accelscope_span_begin("", "modelExec", details, 2 * batch + 2);
    span("preprocess", NULL, 0);
    span("forward", NULL, 0);
    span("sample", NULL, 0);
    accelscope_span_end(model, NULL, 0);
    accelscope_step();
    span("postprocess", details, batch + 1);
  }
  for (int index = 0; index < batch; ++index) {
    tell("Finish", index, "recvTokenSize", prompt, "replyTokenSize", output);
    tell("kvRelease", index, "freedTokens", prompt + output - 1, "cachedTokens", 0);
  }
}

static void detokenize(void) {
  for (int step = 0; step < output; ++step) span("detokenize", details, batch);
}

static void respond(void) {
  for (int token = 1; token <= output; ++token) {
    for (int index = 0; index < batch; ++index) {
      const accelscope_detail few[] = {details[index], accelscope_integer("stream", 1),
                                       accelscope_integer("recvTokenSize", prompt),
                                       accelscope_integer("replyTokenSize", token),
                                       accelscope_text("finishReason", "length")};
      accelscope_instant("", "httpRes", few, token == output ? 5 : 4);
    }
  }
}

static void pass_turn(int to) {
  if (write(to, "", 1) != 1) exit(1);
}

static void await_turn(int from) {
  char byte = 0;
  if (read(from, &byte, 1) != 1) exit(1);
}

int main(int count, char** arguments) {
  int pipes[3][2];
  if (count != 2 || pipe(pipes[0]) || pipe(pipes[1]) || pipe(pipes[2])) return 2;
  int role = 0;
  for (int child = 1; child < 3 && role == 0; ++child) role = fork() == 0 ? child : 0;
  if (accelscope_is_recording()) accelscope_find_api()->component("sglang", "", "", "");
  if (role == 1) accelscope_pool_open("kv-cache", 0);
  for (long wave = 0; wave < strtol(arguments[1], NULL, 10) / batch; ++wave) {
    name_requests(wave);
    if (role == 0) {
      receive();
      pass_turn(pipes[1][1]);
    }
    await_turn(pipes[role][0]);
    void (*const work[])(void) = {respond, schedule, detokenize};
    work[role]();
    if (role != 0) pass_turn(pipes[(role + 1) % 3][1]);
  }
  while (wait(NULL) > 0) continue;
  return 0;
}
