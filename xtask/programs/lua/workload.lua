-- Calls, tables, strings, closures, coroutines, errors and arithmetic, N times over.
local seed=1 local function rnd(n) seed=(seed*1103515245+12345)%2147483648 return seed//64%n+1 end
local function fib(n) if n<2 then return n end return fib(n-1)+fib(n-2) end
local function tree(d) if d==0 then return {} end return {tree(d-1),tree(d-1)} end
local function cnt(t) if t[1] then return 1+cnt(t[1])+cnt(t[2]) end return 1 end
local V={} V.__index=V V.__add=function(a,b) return setmetatable({x=a.x+b.x,y=a.y+b.y},V) end
function V:len() return math.sqrt(self.x*self.x+self.y*self.y) end
local sum=0
for it=1,N do
 sum=sum+fib(21)+cnt(tree(11))
 local t={} for i=1,3000 do t[i]=rnd(100000) end table.sort(t,function(a,b) return a>b end) sum=sum+t[1]
 local w={} for i=1,2000 do w[i]=string.format("%s%d",string.char(96+rnd(26),96+rnd(26)),rnd(50)) end
 local s=table.concat(w," ") local f={} for k in s:gmatch("%a+") do f[k]=(f[k] or 0)+1 end
 for k,v in pairs(f) do sum=sum+v*#k end sum=sum+#s:gsub("%d+",function(d) return d+1 end):upper()
 local p={} for i=2,20000 do p[i]=true end for i=2,141 do if p[i] then for j=i*i,20000,i do p[j]=false end end end
 local a=setmetatable({x=0,y=0},V) local d=setmetatable({x=.5,y=.25},V) for i=1,3000 do a=a+d sum=sum+a:len()//1000 end
 local co=coroutine.wrap(function() for i=1,1000 do coroutine.yield(i) end end) for i=1,1000 do sum=sum+co() end
 for i=1,200 do if not pcall(function() if i%7==0 then error("x") end end) then sum=sum+1 end end
 for i=1,40 do sum=sum+load("local a=... for i=1,3 do if a>"..i.." then a=a-1 else a=a*2 end end return a")(i) end
 for y=0,39 do for x=0,39 do local cr,ci,zr,zi=x/20-1.5,y/20-1,0,0 for k=1,30 do zr,zi=zr*zr-zi*zi+cr,2*zr*zi+ci if zr*zr+zi*zi>4 then sum=sum+1 break end end end end
end
print(sum)
