#pragma once

namespace accelscope::pytorch {

/// Has watched memory compared around each outermost operator, if there is a watch and PyTorch is
/// loaded. Either may come first, so both call this.
void follow_watches();

}  // namespace accelscope::pytorch
