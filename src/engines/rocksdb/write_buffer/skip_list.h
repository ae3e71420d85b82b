#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>

namespace levee::rocks {

// An item with its place in a SkipList. Its links follow it in memory, lowest level first.
template <class Item>
class SkipNode {
 public:
  using Link = std::atomic<SkipNode*>;

  static constexpr std::size_t bytes_for(int height) {
    return sizeof(SkipNode) + height * sizeof(Link);
  }

  // Construct it in `bytes_for(height)` bytes.
  SkipNode(Item* item, int height) : item_(item), height_(height) {
    std::uninitialized_value_construct_n(links(), height);
  }

  Item* item() const { return item_; }
  int height() const { return height_; }
  Link* links() { return reinterpret_cast<Link*>(this + 1); }
  SkipNode* next() { return links()[0].load(std::memory_order_acquire); }

 private:
  Item* const item_;
  const int height_;
};

// A skip list that only grows, and owns none of its nodes. One thread may insert while any number
// read. A search takes a predicate that says whether an item comes before the wanted place.
template <class Item>
class SkipList {
 public:
  using Node = SkipNode<Item>;

  // Enough for 16 million items, if a quarter of the nodes on each level reach the next.
  static constexpr int kMaxHeight = 12;

  // These give null if there is no such node.
  Node* first() const { return head_[0].load(std::memory_order_acquire); }
  Node* last() const {
    return last_before([](const Item* /*item*/) { return true; });
  }
  Node* last_before(auto is_before) const { return search(is_before).before[0]; }
  Node* first_from(auto is_before) const { return search(is_before).from; }

  // Inserting at the front takes one comparison.
  void insert(Node& node, auto is_before) {
    const Node* const front = first();
    const Place place = front != nullptr && is_before(front->item()) ? search(is_before) : Place();

    for (int level = 0; level < node.height(); ++level) {
      Link& link = place.before[level] ? place.before[level]->links()[level] : head_[level];
      node.links()[level].store(link.load(std::memory_order_relaxed), std::memory_order_relaxed);
      link.store(&node, std::memory_order_release);
    }
  }

 private:
  using Link = Node::Link;

  struct Place {
    std::array<Node*, kMaxHeight> before{};  // On each level. Null stands for the head.
    Node* from = nullptr;
  };

  Place search(auto is_before) const {
    Place place;
    Node* before = nullptr;
    for (int level = kMaxHeight - 1; level >= 0; --level) {
      const Link* links = before ? before->links() : head_.data();
      Node* next = links[level].load(std::memory_order_acquire);
      while (next != nullptr && next != place.from && is_before(next->item())) {
        before = next;
        next = before->links()[level].load(std::memory_order_acquire);
      }
      place.before[level] = before;
      place.from = next;
    }
    return place;
  }

  std::array<Link, kMaxHeight> head_{};
};

}  // namespace levee::rocks
