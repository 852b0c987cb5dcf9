#include "report/html_template.h"

namespace accelscope::report {

std::string_view html_template() {
  return
#include "report/html_template.inc"
      ;
}

}  // namespace accelscope::report
