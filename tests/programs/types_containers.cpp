// Three standard containers in one loop, run argv[1] times. All their nodes take 48 bytes.
#include <cstdlib>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

struct Quote {
    long bid;
};

struct Position {
    long opened, closed, lots, profit;
};

struct Trade {
    long id, time, buyer, seller, price, volume;
};

struct Market {
    std::map<long, Quote> quotes;
    std::unordered_map<long, Position> positions;
    std::vector<std::unique_ptr<Trade>> trades;
};

constexpr long COUNT = 100000;

static long scrambled(long i)
{
    return i * 7919 % COUNT;
}

__attribute__((noinline)) void fill(Market &market)
{
    for (long i = 0; i < COUNT; i++) {
        market.quotes[scrambled(i)].bid = i;       // site: quotes
        market.positions[scrambled(i)].profit = i; // site: positions
        auto trade = std::make_unique<Trade>();    // site: trade
        market.trades.push_back(std::move(trade)); // site: trades
    }
}

__attribute__((noinline)) long scan(const Market &market, long seed)
{
    long total = 0;
    for (long i = 0; i < COUNT; i++) {
        long key = scrambled(i * seed);
        total += market.quotes.find(key)->second.bid;
        total += market.positions.find(key)->second.profit;
        total += market.trades[key]->volume;
    }
    return total;
}

int main(int argc, char **argv)
{
    long passes = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 20;
    Market market;
    fill(market);
    long total = 0;
    for (long pass = 0; pass < passes; pass++)
        total += scan(market, 10 * pass + 3);
    return total == 1;
}
