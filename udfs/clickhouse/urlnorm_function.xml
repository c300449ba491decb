<!-- Each command names a key and a profile. For another key or profile, copy a function. -->
<functions>
    <function>
        <name>n1url</name>
        <command>urlnorm_udf.py n1url standard-2</command>
        <argument><type>Nullable(String)</type></argument>
        <return_type>Nullable(String)</return_type>
        <type>executable_pool</type>
        <format>ArrowStream</format>
    </function>
    <function>
        <name>n2url</name>
        <command>urlnorm_udf.py n2url standard-2</command>
        <argument><type>Nullable(String)</type></argument>
        <return_type>Nullable(String)</return_type>
        <type>executable_pool</type>
        <format>ArrowStream</format>
    </function>
    <function>
        <name>n1hash</name>
        <command>urlnorm_udf.py n1hash standard-2</command>
        <argument><type>Nullable(String)</type></argument>
        <return_type>Nullable(Int64)</return_type>
        <type>executable_pool</type>
        <format>ArrowStream</format>
    </function>
    <function>
        <name>n2hash</name>
        <command>urlnorm_udf.py n2hash standard-2</command>
        <argument><type>Nullable(String)</type></argument>
        <return_type>Nullable(Int64)</return_type>
        <type>executable_pool</type>
        <format>ArrowStream</format>
    </function>
</functions>
