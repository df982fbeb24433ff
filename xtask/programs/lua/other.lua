-- Other work than workload.lua's, N times over: it writes records as text, parses them back,
-- ranks their words, and finds shortest paths in a graph.
local seed = 7
local function random(limit)
  seed = (seed * 48271) % 2147483647
  return seed % limit + 1
end

local function encode(value)
  if type(value) ~= "table" then return string.format("%q", value) end
  local parts = {}
  for index, item in ipairs(value) do parts[index] = encode(item) end
  return "{" .. table.concat(parts, ",") .. "}"
end

local function word()
  local letters = {}
  for index = 1, 1 + random(3) do letters[index] = string.char(96 + random(8)) end
  return table.concat(letters)
end

local Queue = {}
Queue.__index = Queue
function Queue:push(item) self.last = self.last + 1; self[self.last] = item end
function Queue:pop() self.first = self.first + 1; return self[self.first] end

local function farthest(edges)
  local queue, distance, longest = setmetatable({first = 0, last = 0}, Queue), {0}, 0
  queue:push(1)
  for node in Queue.pop, queue do
    longest = math.max(longest, distance[node])
    for _, target in ipairs(edges[node]) do
      if not distance[target] then distance[target] = distance[node] + 1; queue:push(target) end
    end
  end
  return longest
end

local sum = 0
for _ = 1, N do
  local records, counts, words, edges = {}, {}, {}, {}
  for index = 1, 600 do records[index] = {word(), random(1000), {word(), word()}} end
  local text = encode(records)
  sum = sum + #load("return " .. text)()
  for found in text:gmatch("%l+") do counts[found] = (counts[found] or 0) + 1 end
  for found in pairs(counts) do words[#words + 1] = found end
  table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
  for node = 1, 4000 do edges[node] = {random(4000), random(4000), random(4000)} end
  sum = sum + counts[words[1]] + farthest(edges)
end
print(sum)
