// The headers that nearly every file needs. None of Levee's own belong here: a change to one would
// rebuild everything.

#include <algorithm>
#include <chrono>
#include <deque>
#include <expected>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>
#include <google/protobuf/message.h>
