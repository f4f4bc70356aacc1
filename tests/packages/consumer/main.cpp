// Does what main.c does. It also checks what two copies of the C++ library could break.
#include <sennit/sennit.hpp>

#include <exception>
#include <iostream>

namespace {

bool errors_cross_cleanly() {
  for (const std::string_view source : {"no model", "#error no shader\n"}) {
    try {
      sennit::Model::from_bytes(std::as_bytes(std::span(source)));
      return false;
    } catch (const sennit::Error& error) {
      if (error.kind() != sennit::ErrorKind::invalid || std::uncaught_exceptions() != 0) {
        return false;
      }
    }
  }
  return true;
}

} // namespace

int main(int count, char** words) {
  const sennit::Tensor image(sennit::ElementType::f32, {1, 3, 16, 16});
  std::cin.read(reinterpret_cast<char*>(image.data()), std::ssize(image.values<float>()) * 4);
  if (count != 2 || !std::cin || !errors_cross_cleanly()) {
    return 1;
  }
  const sennit::Model model = sennit::Model::load(std::filesystem::path(words[1]));
  const sennit::Tensor scores = sennit::compile(model, {}).run({image}).at(0);
  std::cout.write(reinterpret_cast<const char*>(scores.data()), scores.size() * 4);
}
