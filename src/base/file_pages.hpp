// Lets code that knows nothing of files tell which weights lie in one, copy them out of it, and
// give back the memory behind those that it has packed.
#pragma once

#include <sennit/tensor.hpp>

#include <cstddef>
#include <span>

namespace sennit {

/// Declares a read-only mapping of a file, until it is withdrawn.
void declare_file_pages(std::span<const std::byte> mapping);
void withdraw_file_pages(std::span<const std::byte> mapping);

/// Whether the address is in a declared mapping, so that writing to the file would change it.
bool lies_in_file(const std::byte* address);

/// The tensor itself, or a copy if it lies in a file. Callers share that copy while any holds it.
Tensor detached_from_file(const Tensor& tensor);

/// If the bytes lie in a declared mapping, they stop counting towards the memory of this process
/// until they are read again. Other memory is left alone.
void release_file_pages(std::span<const std::byte> bytes);

} // namespace sennit
