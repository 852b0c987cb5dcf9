#pragma once

#include "backends/python/frames.h"
#include "backends/python/paths.h"
#include "backends/python/torch_objects.h"

namespace accelscope::python {

/// A breadth-first walk over Python's objects, which notes those that have memory of their own.
///
/// It has the GIL throughout and calls only C functions, so none of the program's code runs and
/// nothing changes under it. It still counts a reference to each object in its queue, in case a
/// getter lets go of the GIL; and gives them all back when it ends.
class HeapWalk {
 public:
  struct Limits {
    std::uint64_t least_bytes = 0;  ///< Smaller blocks were not recorded.
    std::size_t most_items = 0;     ///< Of one container.
    bool with_tensors = false;
    bool with_graphs = false;
  };

  struct Holding {
    std::uintptr_t address;
    std::uint32_t node;
  };

  /// Which large container has most of the small objects in a part of an arena.
  struct Vote {
    std::uint32_t anchor;
    std::uint32_t lead;
    std::uintptr_t address;  ///< Of one of them.
  };

  explicit HeapWalk(const Limits& limits);
  HeapWalk(const HeapWalk&) = delete;
  HeapWalk& operator=(const HeapWalk&) = delete;
  HeapWalk(HeapWalk&&) = delete;
  HeapWalk& operator=(HeapWalk&&) = delete;
  ~HeapWalk();

  /// Keeps the walk out of `object`, unless that is added as a root.
  void fence_off(Object object) { seen_.add(object); }
  [[nodiscard]] bool has_seen(Object object) const { return seen_.find(object) != nullptr; }

  void add_globals(Object name, Object dict);
  void add_root(Object object, Step step);

  /// Starts a path that has no object. `reach` then adds what it leads to.
  void enter(Step step);
  void reach(Object object, Step step, bool has_attributes = false);

  /// Looks inside the next object. False if there is none.
  bool advance();

  /// Whether it has left anything out.
  [[nodiscard]] bool is_partial() const { return partial_; }
  [[nodiscard]] const ScratchList<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const ScratchList<Holding>& holdings() const { return holdings_; }
  [[nodiscard]] const ScratchMap<Vote>& votes() const { return votes_; }

 private:
  void push(const Node& node);
  void vote(Object object);
  void hold(std::uintptr_t address, std::uint64_t bytes = UINT64_MAX);
  bool has_room_for(std::size_t& count);
  void open_container(std::size_t size);
  void open_dict(Object dict);
  void open_items(Object container, std::size_t size);
  void open_function(Object function);
  void open_locals(Object owner, const Frame& frame);
  void open_generator(Object generator);
  void open_per_thread(Object object);
  void open_array(Object array);
  void open_tensor(Object tensor, const TypeFacts& facts);
  void open_fields(Object object, Kind kind);

  Limits limits_;
  Kinds kinds_;
  TensorGetters getters_;
  ScratchSet seen_;
  ScratchList<Node> nodes_;
  ScratchList<Holding> holdings_;
  ScratchMap<Vote> votes_;
  std::uint32_t next_ = 1;
  Node current_;
  std::uint32_t current_row_ = 0;
  bool partial_ = false;
};

}  // namespace accelscope::python
