// Reflection for plain structs, so that printing, parsing and hashing share one list of members.
//
//   struct Slice {
//     size_t axis = 0;
//     int64_t start = 0;
//     SENNIT_FIELDS(axis, start)
//   };
#pragma once

#include <algorithm>
#include <string_view>
#include <tuple>
#include <type_traits>

/// Lists all data members in order. A structured binding refuses a list that misses one.
#define SENNIT_FIELDS(...)                                                                         \
  static constexpr std::string_view field_names = #__VA_ARGS__;                                    \
  static auto fields(auto& self) {                                                                 \
    _Pragma("GCC diagnostic push")                                                                 \
        _Pragma("GCC diagnostic ignored \"-Wshadow\"") auto& [__VA_ARGS__] = self;                 \
    _Pragma("GCC diagnostic pop") return std::tie(__VA_ARGS__);                                    \
  }

namespace sennit {

template <typename T>
concept Reflected = std::is_empty_v<T> || requires { T::field_names; };

/// For exhaustive visits that treat several alternatives alike.
template <typename T, typename... Alternatives>
concept OneOf = (std::is_same_v<T, Alternatives> || ...);

/// Whether `T` is an instance of a class template, such as `std::optional`.
template <typename T, template <typename...> typename Template>
inline constexpr bool is_instance = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

/// An enum is reflected by a function `enumerators(Enum)` beside it, which lists its names in
/// order.
template <typename Enum>
  requires requires(Enum value) { enumerators(value); }
constexpr std::string_view name_of(Enum value) {
  return enumerators(value).at(static_cast<size_t>(value));
}

/// Calls `visit(name, member)` for each member. `Listed` lists those of a struct that cannot do so
/// itself.
template <typename Listed = void, typename T, typename Visit>
void for_each_field([[maybe_unused]] T& object, [[maybe_unused]] Visit visit) {
  if constexpr (!std::is_empty_v<T>) {
    using List = std::conditional_t<std::is_void_v<Listed>, T, Listed>;
    std::string_view names = List::field_names;
    const auto next_name = [&] {
      const std::string_view name = names.substr(0, names.find(','));
      names.remove_prefix(std::min(name.size() + 2, names.size()));
      return name;
    };
    std::apply([&](auto&... members) { (visit(next_name(), members), ...); }, List::fields(object));
  }
}

} // namespace sennit
