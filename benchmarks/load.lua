-- Posts the lines of a file in turn, and ends with one line of JSON.
-- A path that ends in "=" gets each line's number there.
local requests, turn = {}, 0

function init(args)
  wrk.headers["Content-Type"] = "application/json"
  for body in io.lines(args[1]) do
    local path = wrk.path:sub(-1) == "=" and wrk.path .. #requests or wrk.path
    requests[#requests + 1] = wrk.format("POST", path, nil, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"rate": %f, "p50": %f, "p99": %f, "failed": %d}',
    1e6 * summary.requests / summary.duration, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
