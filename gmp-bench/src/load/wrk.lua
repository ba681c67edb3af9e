-- With the arguments PATH and N, every Nth request goes to PATH, and is left out of the rate.

local threads = {}
blocking = 0

function setup(thread)
   table.insert(threads, thread)
end

function init(args)
   -- Without a `request` function, wrk does not enter Lua for each request.
   if not args[1] then return end
   local plain, blocks = wrk.format(), wrk.format(nil, args[1])
   local one_in, sent = tonumber(args[2]), 0
   request = function()
      sent = sent + 1
      if sent % one_in ~= 0 then return plain end
      blocking = blocking + 1
      return blocks
   end
end

function done(summary)
   local others, errors = summary.requests, 0
   for _, thread in ipairs(threads) do others = others - thread:get("blocking") end
   for _, count in pairs(summary.errors) do errors = errors + count end
   print("errors " .. errors)
   print("rate " .. math.max(others, 0) / summary.duration * 1e6)
end
