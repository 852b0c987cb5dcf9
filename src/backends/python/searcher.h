#pragma once

// When the heap is searched, and on which thread.

namespace accelscope::python {

/// See `record::Interpreter`.
void attend(bool may_start_thread);

/// Ends the thread that waits for requests, unless it is searching.
void stop_listening();

}  // namespace accelscope::python
