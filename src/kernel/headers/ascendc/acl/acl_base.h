/* Programs also know it by this name. */
#include <acl/acl.h>
