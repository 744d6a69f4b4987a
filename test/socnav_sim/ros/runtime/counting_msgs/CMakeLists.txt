cmake_minimum_required(VERSION 3.16)
project(counting_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} action/Count.action)

ament_package()
