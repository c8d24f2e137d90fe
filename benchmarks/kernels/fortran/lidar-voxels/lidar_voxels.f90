subroutine lidar_voxels(nx,ny,nz,hits,above)
integer nx,ny,nz
integer hits(nx,ny,nz),above(nx,ny,nz)
integer, parameter :: noise=10
do i=1,nx
 do j=1,ny
  do k=nz,1,-1
   above(i,j,k)=0
   do l=k,nz
    if (hits(i,j,l).gt.noise) above(i,j,k)=above(i,j,k)+hits(i,j,l)
   enddo
  enddo
 enddo
enddo
end
