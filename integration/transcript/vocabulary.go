package transcript

import "strings"

var words = strings.Fields(`the to a and of is in that it for this with not be on we I you can so when
	but as if are was will now then from by should which has an at all there one each before after
	file test function error change call value line code case run build check return need use add
	first new only also still because already instead here same other both any more most again
	package type method field string request response server client config option default result
	fails passes reads writes opens closes returns handles expects missing empty wrong correct
	update remove rename move split merge retry cancel start stop wait lock release commit revert
	timeout deadline context channel buffer queue cache index table record schema migration query
	handler router middleware template module import export interface struct pointer slice integer
	looks seems probably actually simply directly safely quickly never always sometimes usually
	problem reason cause effect approach solution example detail summary question answer step plan
	performance memory allocation latency throughput benchmark profile regression coverage lint
	permission directory symlink process thread signal socket header payload token session branch`)

var names = strings.Fields(`err ctx name path cfg req resp buf item key value result state user order
	client server store cache index entry parser lexer token node graph worker queue batch limit
	offset cursor handler router logger metrics tracer account invoice payment ledger schedule
	retryCount maxSize lastSeen createdAt ownerID parentNode readHeader writeBody parseConfig
	loadIndex flushBatch openStream closeIdle validateInput normalizePath resolveAlias applyPatch`)

var chinese = []string{
	"请继续", "这个测试失败了", "修改配置文件", "检查返回值", "我来看一下这个函数", "需要处理边界情况", "已经修复",
}

// statements are formats that take three names.
var statements = []string{
	"\t%s, err := %s.%s(ctx)\n",
	"\tif %s == nil || %s.%s == \"\" {\n",
	"\t\treturn nil, fmt.Errorf(\"%s %s: %%w\", %s)\n\t}\n",
	"\tfor _, %s := range %s.%s {\n",
	"func (s *%s) %s(ctx context.Context, %s string) error {\n",
	"\t%s[%s] = append(%s, next)\n",
	"\t// %s must be set before %s reads %s.\n",
	"\tdefer %s.%s(%s)\n}\n\n",
}
