-- Has wrk send the requests in a file, in order. Eight digits give each one's length.

---@type file*
local file

---@param args string[]
function init(args)
  file = assert(io.open(args[1], "rb"))
  file:setvbuf("full", 65536)
end

---@return string
function request()
  local length = file:read(8)
  if not length then
    file:seek("set")
    length = file:read(8)
  end
  return file:read(tonumber(length))
end
