"""From a sales log to tonight's lists: python shop.py SALES.csv IN_STOCK.txt NEW_DAY.csv"""

import sys
from pathlib import Path

import matfac as mf

log, stock_list, new_day = sys.argv[1:]
sales = mf.read_interactions(log, skip_missing=True)  # some lines name no customer
train, test = mf.split(sales, test_size=0.1, by="time")
model = mf.ImplicitALS(half_life="30d")
print(mf.compare([model], train, test))
in_stock = Path(stock_list).read_text().splitlines()
model.fit(sales).recommend_batch(n=10, allow=in_stock).to_parquet("top10.parquet")
print(model.recommend_for(in_stock[:2], n=5, allow=in_stock))  # a new visitor's basket
model.update(mf.read_interactions(new_day, skip_missing=True)).save("shop.matfac")
print(mf.load("shop.matfac").recommend(model.user_ids_[0], n=5, allow=in_stock))
