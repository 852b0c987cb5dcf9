#include "record/code_index.h"

namespace accelscope::record {

FrameId CodeIndex::frame_at(std::uintptr_t return_address) {
  Entry entry;
  return entries_.find(key_of(return_address, Wanted::frame), epoch(), entry)
             ? entry.frame
             : learn(return_address, epoch(), Wanted::frame).frame;
}

UnwindRule CodeIndex::rule_at(std::uintptr_t return_address, std::uint32_t epoch) {
  Entry entry;
  return entries_.find(key_of(return_address, Wanted::rule), epoch, entry)
             ? entry.rule
             : learn(return_address, epoch, Wanted::rule).rule;
}

CodeIndex::Entry CodeIndex::learn(std::uintptr_t return_address, std::uint32_t epoch,
                                  Wanted wanted) {
  // After a call that never returns, the return address may lie in the next function.
  const std::uintptr_t call = return_address - 1;
  Entry entry;
  const auto object = LoadedObject::containing(call);
  if (object && wanted != Wanted::frame) {
    entry.rule = find_unwind_rule(object->segment(PT_GNU_EH_FRAME), call);
  }
  if (wanted != Wanted::rule && !(object && object->is_recorder())) {
    entry.frame = object ? definitions_->native_frame(module_of(*object, epoch),
                                                      return_address - object->base())
                         : definitions_->native_frame(0, return_address);
  }
  const std::lock_guard guard(lock_);
  entries_.insert(key_of(return_address, wanted), epoch, entry);
  return entry;
}

std::uint32_t CodeIndex::module_of(const LoadedObject& object, std::uint32_t epoch) {
  const std::uintptr_t key = address_of(object.segments().data());
  std::uint32_t module = 0;
  if (modules_.find(key, epoch, module)) return module;
  module = definitions_->module(object.path().view(), object.build_id());
  if (listener_ != nullptr) listener_(object);
  const std::lock_guard guard(lock_);
  modules_.insert(key, epoch, module);
  return module;
}

}  // namespace accelscope::record
