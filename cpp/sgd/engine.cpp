#include "sgd/engine.hpp"

#include "common/parallel.hpp"
#include "sgd/scheduler.hpp"
#include "sgd/updates.hpp"

namespace matfac::sgd {
namespace {

// Visits a block's tiles in random order.
Totals run_block(const Grid& grid, const Rows& users, const Rows& items, const Rule& rule,
                 CellUpdate update, Block block) {
  Random random(block.seed);
  const Index first = grid.user_band_starts[block.user_band];
  std::vector<Index> tiles(grid.user_band_starts[block.user_band + 1] - first);
  std::iota(tiles.begin(), tiles.end(), first);
  random.shuffle(tiles.data(), std::ssize(tiles));
  const Band band(items, grid.item_band_starts[block.item_band],
                  grid.item_band_starts[block.item_band + 1]);
  Totals totals{};
  for (const Index tile : tiles) {
    const int64_t* const runs = grid.cell(tile, block.item_band);
    const auto entries = [&](int run) {
      return Span<const Entry>{grid.entries.data + runs[run], runs[run + 1] - runs[run]};
    };
    const Band rows(users, grid.tile_starts[tile], grid.tile_starts[tile + 1]);
    Cell cell{rows, band, entries(0), rule.holds_out ? entries(1) : Span<const Entry>{},
              users.factors.cols};
    update(cell, rule, random, totals);
    if (rule.holds_out || entries(1).empty()) continue;
    cell.learned = entries(1);
    update(cell, rule, random, totals);
  }
  return totals;
}

}  // namespace

void run_blocks(Grid grid, Rows users, Rows items, const Rule& rule, Span<const Block> blocks,
                Span<Totals> totals, int threads) {
  const Index width = users.factors.cols;
  for (const auto& rows : {users.factors, items.factors, users.factor_sums, items.factor_sums}) {
    require(rows.rows == 0 || (rows.stride == width && width % 16 == 0 &&
                               reinterpret_cast<uintptr_t>(rows.data) % 64 == 0),
            "factors must be rows of whole cache lines");
  }
  const CellUpdate update = choose_update(rule, users, items);
  Scheduler scheduler(grid, blocks, threads, rule.lock_free);
  run_tasks(blocks.size, threads, [&](Index, int worker) {
    scheduler.run_next(worker, [&](Index n) {
      totals[n] = run_block(grid, users, items, rule, update, blocks[n]);
    });
  });
}

}  // namespace matfac::sgd
