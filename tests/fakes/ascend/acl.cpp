// libascendcl.so, which only passes each call on.
#include "acl.h"

#define ACL_FORWARD(name, parameters, arguments) \
  int name parameters { return name##Impl arguments; }
ACL_FUNCTIONS(ACL_FORWARD)
