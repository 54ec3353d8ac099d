#include "src/io/table.hpp"

#include "src/io/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::io {
namespace {

template <class Record>
void add_state_fields(std::vector<Field>& fields, const HostArray<Record>& records) {
  constexpr std::array<const char*, kStateNames.size()> kUnits{
      "cm", "cm",       "cm",    "",          "",     "c/GeV", "cm", "cm^2", "cm",
      "",   "cm c/GeV", "c/GeV", "c^2/GeV^2", "cm^2", "cm",    "",   ""};
  for (std::size_t m = 0; m < kStateNames.size(); ++m) {
    fields.push_back(field(kStateNames[m], kUnits[m], records,
                           [m](const Record& r) { return r.state.*kStateMembers<float>[m]; }));
  }
}

/// Lets a table's fields own the records that they read.
template <class Owner>
Table owning(Table table, const std::shared_ptr<Owner>& owner) {
  for (Field& f : table.fields)
    f.values = [owner, values = std::move(f.values)] { return values(); };
  return table;
}

struct OutputRecords {
  HostArray<SectorHeader> headers;
  HostArray<std::uint32_t> gaps;  // What lies between a buffer's end and the next one's start.
  HostArray<std::uint32_t> track_start{0}, cluster_start{0};
  HostArray<OutputTrack> tracks;
  HostArray<OutputCluster> clusters;
};

Table output_track_table(const OutputRecords& r) {
  using T = OutputTrack;
  Table table{
      "output_tracks",
      r.tracks.size(),
      {group_field("sector", r.track_start, std::identity()),
       field("first_hit", "", r.tracks, &T::first_hit),
       field("cluster_count", "", r.tracks, &T::cluster_count), field("id", "", r.tracks, &T::id),
       field("x", "cm", r.tracks, &T::x), field("z_offset", "cm", r.tracks, &T::z_offset),
       field("y", "cm", r.tracks, &T::y), field("z", "cm", r.tracks, &T::z),
       field("sin_phi", "", r.tracks, &T::sin_phi), field("dz_ds", "", r.tracks, &T::dz_ds),
       field("q_over_pt", "c/GeV", r.tracks, &T::q_over_pt)},
      1};
  for (std::size_t i = 0; i < T{}.covariance.size(); ++i) {
    table.fields.push_back(field(fmt::format("covariance_{}", i), "", r.tracks,
                                 [i](const T& track) { return track.covariance[i]; }));
  }
  return table;
}

Table header_table(const CompressedHeader& header) {
  using H = CompressedHeader;
  const ConstSpan<H> one(&header, 1);
  return {
      "compressed_header",
      1,
      {field("version", "", one, &H::version), field("modes", "", one, &H::modes),
       field("bz", "kG", one, &H::bz), field("last_time_bin", "", one, &H::last_time_bin),
       field("total_bytes", "", one, &H::total_bytes), field("checksum", "", one, &H::checksum)}};
}

}  // namespace

Table table_of(const Digits& digits) {
  Table table{"digits", digits.size(), row_fields(digits.row_start), 4};
  add(table.fields,
      {field("pad", "", digits.cell, [](Cell c) { return static_cast<std::uint8_t>(pad_of(c)); }),
       field("time", "time bin", digits.cell, [](Cell c) { return time_bin_of(c); }),
       plain_field("adc", "ADC count", digits.charge_adc)});
  if (digits.labels.present()) table.fields.push_back(list_field("labels", digits.labels));
  return table;
}

Table table_of(const Clusters& clusters) {
  const HostArray<Cluster>& r = clusters.records;
  Table table{"clusters", clusters.size(), row_fields(clusters.row_start), 2};
  add(table.fields,
      {field("time_packed", "1/64 time bin", r, [](const Cluster& c) { return c.time_packed(); }),
       field("pad_packed", "1/64 pad", r, &Cluster::pad_packed),
       field("sigma_time_packed", "1/32 time bin", r, &Cluster::sigma_time_packed),
       field("sigma_pad_packed", "1/32 pad", r, &Cluster::sigma_pad_packed),
       field("qmax", "ADC count", r, &Cluster::qmax), field("qtot", "ADC count", r, &Cluster::qtot),
       field("flags", "", r, [](const Cluster& c) { return c.flags(); })});
  if (clusters.labels.present()) table.fields.push_back(list_field("labels", clusters.labels));
  return table;
}

Table table_of(const SectorTracks& tracks) {
  Table table{"sector_tracks",
              tracks.size(),
              {group_field("sector", tracks.sector_start, std::identity()),
               field("extrapolated", "", tracks.records, &SectorTrack::extrapolated),
               field("id", "", tracks.records, &SectorTrack::id)},
              1};
  add_state_fields(table.fields, tracks.records);
  add(table.fields,
      {length_field("n_clusters", tracks.clusters), list_field("clusters", tracks.clusters)});
  return table;
}

bool has_lineage(const Truth& truth) {
  return std::ranges::any_of(truth.particles, [](const Particle& each) {
    return each.parent != Particle::kNone || each.event != Particle::kNone ||
           each.generator_id != Particle::kNone;
  });
}

std::vector<Table> tables_of(const Truth& truth) {
  const HostArray<Particle>& p = truth.particles;
  const HostArray<Crossing>& c = truth.crossings;
  const auto position = [first = p.data()](const Particle& particle) {
    return static_cast<std::uint32_t>(&particle - first);
  };
  const auto entry = [&p](const char* name, const char* unit, float Kinematics::*member) {
    return field(name, unit, p, [member](const Particle& each) { return each.entry.*member; });
  };
  std::vector<Table> tables{
      {"truth",
       p.size(),
       {field("id", "", p, position), field("charge", "e", p, &Particle::charge),
        field("pt", "GeV/c", p, &Particle::pt_gev), field("phi", "rad", p, &Particle::phi_rad),
        field("eta", "", p, &Particle::eta), field("vertex_z", "cm", p, &Particle::vertex_z_cm),
        field("t0", "time bin", p, &Particle::collision_time_bin),
        field("rows_crossed", "", p, &Particle::rows_crossed),
        field("vertex_x", "cm", p, &Particle::vertex_x_cm),
        field("vertex_y", "cm", p, &Particle::vertex_y_cm), field("pdg", "", p, &Particle::pdg),
        field("primary", "", p, &Particle::primary), entry("entry_x", "cm", &Kinematics::x_cm),
        entry("entry_y", "cm", &Kinematics::y_cm), entry("entry_z", "cm", &Kinematics::z_cm),
        entry("entry_pt", "GeV/c", &Kinematics::pt_gev),
        entry("entry_phi", "rad", &Kinematics::phi_rad), entry("entry_eta", "", &Kinematics::eta)}},
      {"truth_hits",
       c.size(),
       {field("id", "", c, &Crossing::particle), field("sector", "", c, &Crossing::sector),
        field("row", "", c, &Crossing::row), field("pad", "pad", c, &Crossing::pad),
        field("time", "time bin", c, &Crossing::time_bin)},
       3}};
  if (std::ranges::any_of(p, [](const Particle& each) { return each.flight_cm != 0; }))
    tables[0].fields.push_back(field("flight", "cm", p, &Particle::flight_cm));
  if (has_lineage(truth)) {
    add(tables[0].fields,
        {field("parent", "", p, &Particle::parent), field("event", "", p, &Particle::event),
         field("generator_id", "", p, &Particle::generator_id)});
  }
  return tables;
}

Table table_of(const PeakCells& peaks) {
  Table table{"peak_cells", peaks.size(), row_fields(peaks.row_start), 4};
  add(table.fields,
      {field("peak_pad", "", peaks.cell,
             [](Cell c) { return static_cast<std::uint8_t>(pad_of(c)); }),
       field("peak_time", "time bin", peaks.cell, [](Cell c) { return time_bin_of(c); })});
  return table;
}

Table table_of(const HitLinks& links) {
  return {"links",
          links.size(),
          {plain_field("up", "", links.up), plain_field("down", "", links.down)}};
}

Table table_of(const TrackletList& tracklets) {
  const HostArray<Tracklet>& r = tracklets.records;
  Table table{
      "tracklets",
      tracklets.size(),
      {field("start_hit", "", r, &Tracklet::start_hit), field("hits", "", r, &Tracklet::hits)},
      1};
  add_state_fields(table.fields, r);
  table.fields.push_back(field("weight", "", r, &Tracklet::weight));
  if (tracklets.clusters.present())
    add(table.fields,
        {list_field("clusters", tracklets.clusters), list_field("dead_rows", tracklets.dead_rows)});
  return table;
}

Table table_of(const DroppedClusters& flags) {
  return {"dropped", flags.size(), {plain_field("dropped", "", flags.dropped)}};
}

Table table_of(const ClusterChains& chains) {
  return {
      "chains",
      chains.size(),
      {plain_field("track", "", chains.track), plain_field("curvature", "", chains.curvature),
       list_field("clusters", chains.clusters), list_field("pad_residuals", chains.pad_residuals),
       list_field("time_residuals", chains.time_residuals)},
      1};
}

std::vector<Table> tables_of(const SectorOutput& output) {
  const auto r = std::make_shared<OutputRecords>();
  for (const SectorBuffer& buffer : output.sectors()) {
    r->headers.push_back(buffer.header());
    std::memcpy(&r->gaps.emplace_back(0), buffer.bytes().end(),
                buffer.bytes().size() % kSectorBufferAlignment);
    for (const OutputTrack& track : buffer) {
      r->tracks.push_back(track);
      r->clusters.insert(r->clusters.end(), track.clusters().begin(), track.clusters().end());
    }
    r->track_start.push_back(r->tracks.size());
    r->cluster_start.push_back(r->clusters.size());
  }
  using H = SectorHeader;
  using C = OutputCluster;
  const Table headers{
      "output_headers",
      kSectors,
      {field("tracks", "", r->headers, &H::tracks),
       field("local_tracks", "", r->headers, &H::local_tracks),
       field("clusters", "", r->headers, &H::clusters),
       field("padding", "", r->headers, &H::padding),
       field("bytes_used", "", r->headers, &H::bytes_used), plain_field("gap", "", r->gaps)}};
  const Table clusters{
      "output_clusters",
      r->clusters.size(),
      {group_field("sector", r->cluster_start, std::identity()),
       field("row", "", r->clusters, &C::row), field("id", "", r->clusters, &C::id),
       field("flags", "", r->clusters, &C::flags),
       field("qtot", "ADC count", r->clusters, &C::qtot), field("x", "cm", r->clusters, &C::x),
       field("y", "cm", r->clusters, &C::y), field("z", "cm", r->clusters, &C::z)},
      2};
  return {owning(headers, r), owning(output_track_table(*r), r), owning(clusters, r)};
}

std::string dedx_field_name(const char* kind, std::uint32_t index) {
  return index < kChambers ? fmt::format("dedx_{}_{}", kind, index) : fmt::format("dedx_{}", kind);
}

std::vector<Table> tables_of(const MergedTracks& tracks) {
  using T = MergedTrack;
  const HostArray<T>& r = tracks.records;
  Table table{
      "tracks",
      tracks.size(),
      {field("sector", "", r, &T::sector), field("crosses_electrode", "", r, &T::crosses_electrode),
       field("leg", "", r, &T::leg), field("primary", "", r, &T::primary)},
      1};
  add_state_fields(table.fields, r);
  for (std::uint32_t i = 0; i <= kChambers; ++i) {
    add(table.fields, {field(dedx_field_name("total", i), "ADC count/cm", r,
                             [i](const T& track) { return track.dedx_total[i]; }),
                       field(dedx_field_name("peak", i), "ADC count/cm", r,
                             [i](const T& track) { return track.dedx_peak[i]; })});
  }
  add(table.fields,
      {length_field("n_clusters", tracks.clusters), list_field("clusters", tracks.clusters),
       list_field("rejected_clusters", tracks.rejected)});
  return {table,
          {"attachment", tracks.attachment.size(), {plain_field("claim", "", tracks.attachment)}}};
}

std::vector<Table> tables_of(const EncodedClusters& encoded) {
  const EncodedIndex& index = encoded.index();
  const auto same = [](auto value) { return value; };
  const auto but_first = [](ConstSpan<std::uint32_t> start) {
    return start.slice(1, start.size());
  };
  const ConstSpan<std::uint8_t> bytes(reinterpret_cast<const std::uint8_t*>(encoded.bytes().data()),
                                      encoded.bytes().size());
  // The causes come before the bytes, in which one difference shifts all that follows.
  return {{"encoded_weights",
           index.tables.weight.size(),
           {field("weight", "", index.tables.weight, same)}},
          {"encoded_chunks",
           index.word_start.size() - 1,
           {field("cluster_end", "", but_first(index.cluster_start), same),
            field("word_end", "", but_first(index.word_start), same)}},
          {"encoded_bytes", bytes.size(), {field("byte", "", bytes, same)}}};
}

std::vector<Table> tables_of(const CompressedClusters& compressed) {
  std::vector<Table> tables;
  const CompressedReader columns = compressed.columns();
  for_each_column(columns, compressed.header(),
                  [&](std::string group, const char* name, auto column, std::size_t length) {
                    group = "compressed_" + group;
                    auto table = std::find_if(tables.begin(), tables.end(),
                                              [&](const Table& t) { return t.name == group; });
                    if (table == tables.end()) table = tables.insert(table, {group, length, {}});
                    table->fields.push_back(plain_field(name, "", column));
                  });
  tables.push_back(header_table(compressed.header()));
  return tables;
}

void append_text(std::string& out, const Values& values, std::size_t record) {
  std::visit(
      [&]<class Column>(const Column& column) {
        if constexpr (std::is_same_v<Column, Lists>) {
          fmt::format_to(std::back_inserter(out), "{}", fmt::join(column[record], " "));
        } else {
          fmt::format_to(std::back_inserter(out), "{}", column[record]);
        }
      },
      values);
}

}  // namespace driftlock::io
