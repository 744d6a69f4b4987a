<?xml version="1.0"?>
<!-- A Fast DDS participant that takes the place of one just closed often goes unnoticed until its
     next announcement, which by default is 3 s away. Tests open and close hundreds. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="prompt_discovery" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>300000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
