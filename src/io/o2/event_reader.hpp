#pragma once

// The records of an event's sections. Failures throw InputError, without the file's name.

#include <driftlock/core/pages.hpp>
#include <driftlock/core/slices.hpp>
#include "src/io/o2/sections.hpp"

namespace driftlock::io::o2 {

/// They are read sector by sector when they are needed, and errors then start with `name`.
Product<Digits> open_digit_section(std::shared_ptr<const BinaryFile> file, const Section& section,
                                   std::string name);

/// In canonical order. `were_sorted` tells whether the file has them so.
Clusters read_cluster_section(const BinaryFile& file, const Section& section, bool& were_sorted);

Pages read_page_section(const BinaryFile& file, const Section& section);

/// The orbit in which the frame starts, if the section gives it.
std::optional<std::uint32_t> read_first_orbit(const BinaryFile& file, const Section& section);

/// Unless the frame settings give the first orbit, O2 starts each sector's time at the first page
/// of its stream 0. Throws unless that is the earliest orbit of all, in every sector with data.
void require_common_start(const Pages& pages);

}  // namespace driftlock::io::o2
